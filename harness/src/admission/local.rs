//! The queue of this process's tests.
//!
//! A test gets all that it declared at once, in order of arrival, as soon as no earlier test stands
//! in its way. Nobody holds one thing while waiting for another, so there is no deadlock, and
//! nobody is overtaken, so there is no starvation. Tests that want different things pass each other.

use std::sync::Arc;
use std::task::{Poll, Waker};

use super::claim::{Claim, Obstacle};

#[derive(Debug)]
pub(super) struct Queue {
    /// In order of arrival.
    requests: Vec<Request>,
}

#[derive(Debug)]
struct Request {
    number: u64,
    /// The number of its test's first request. A request made later keeps that place in line.
    place: u64,
    test: Arc<str>,
    claims: Vec<Claim>,
    /// A request that also queues among processes gets this only from `enter`, once both agree.
    granted: bool,
    /// Set on the late request of a test that others may be queueing behind.
    jumps_queue: bool,
    waker: Option<Waker>,
}

impl Queue {
    pub const fn new() -> Self {
        Self {
            requests: Vec::new(),
        }
    }

    /// Requests with one allocation for `test` are one test's. True if that test has made one before.
    pub fn push(&mut self, number: u64, test: Arc<str>, claims: Vec<Claim>) -> bool {
        let earlier = self
            .requests
            .iter()
            .find(|request| Arc::ptr_eq(&request.test, &test));
        let place = earlier.map_or(number, |request| request.place);
        // With such a claim it may be holding up, or have overtaken, a test that came before it.
        let is_contested = |claim: &Claim| claim.exclusive || claim.spans_processes();
        let jumps_queue = self
            .of_test(place)
            .flat_map(|request| &request.claims)
            .any(is_contested);
        let mut request = Request {
            number,
            place,
            test,
            claims,
            granted: false,
            jumps_queue,
            waker: None,
        };
        request.granted = request.is_local() && self.obstacle(&request).is_none();
        self.requests.push(request);
        place != number
    }

    /// Ready once nobody in this process is in the way.
    pub fn poll(&mut self, number: u64, waker: &Waker) -> Poll<()> {
        if self.check(number).is_ok() {
            return Poll::Ready(());
        }
        self.numbered(number)
            .for_each(|request| request.waker = Some(waker.clone()));
        Poll::Pending
    }

    pub fn check(&self, number: u64) -> Result<(), Obstacle> {
        let waiting = self
            .requests
            .iter()
            .find(|request| request.number == number && !request.granted);
        let Some((claim, blockers)) = waiting.and_then(|request| self.obstacle(request)) else {
            return Ok(());
        };
        let name = |blocker: &&Request| {
            format!(
                "`{}`{}",
                blocker.test,
                if blocker.granted {
                    ""
                } else {
                    " (itself queued)"
                }
            )
        };
        Err(Obstacle::new(claim, blockers.iter().map(name)))
    }

    pub fn enter(&mut self, number: u64) -> Result<(), Obstacle> {
        self.check(number)?;
        self.numbered(number)
            .for_each(|request| request.granted = true);
        Ok(())
    }

    /// Gives the wakers of the requests that this clears the way for.
    pub fn remove(&mut self, number: u64) -> Vec<Waker> {
        self.requests.retain(|request| request.number != number);
        let mut wakers = Vec::new();
        for index in 0..self.requests.len() {
            if !self.requests[index].granted && self.obstacle(&self.requests[index]).is_none() {
                let request = &mut self.requests[index];
                request.granted = request.is_local();
                wakers.extend(request.waker.take());
            }
        }
        wakers
    }

    /// Whether the request waits for tests that, through others, wait for its own. Only two tests
    /// that each ask late for what the other holds alone can bring that about.
    pub fn is_deadlocked(&self, number: u64) -> bool {
        let Some(start) = self
            .requests
            .iter()
            .find(|request| request.number == number)
        else {
            return false;
        };
        let (mut waiting, mut seen) = (vec![start], Vec::new());
        while let Some(request) = waiting.pop() {
            let blockers = self
                .obstacle(request)
                .filter(|_| !request.granted)
                .map(|(_, blockers)| blockers);
            for blocker in blockers.into_iter().flatten() {
                if blocker.place == start.place {
                    return true;
                } else if !seen.contains(&blocker.place) {
                    seen.push(blocker.place);
                    waiting.extend(self.of_test(blocker.place));
                }
            }
        }
        false
    }

    fn numbered(&mut self, number: u64) -> impl Iterator<Item = &mut Request> {
        self.requests
            .iter_mut()
            .filter(move |request| request.number == number)
    }

    fn of_test(&self, place: u64) -> impl Iterator<Item = &Request> {
        self.requests
            .iter()
            .filter(move |request| request.place == place)
    }

    fn obstacle<'a>(&'a self, request: &'a Request) -> Option<(&'a Claim, Vec<&'a Request>)> {
        let is_ahead = |other: &&Request| {
            other.place != request.place
                && (other.granted || other.place < request.place && !request.jumps_queue)
        };
        request.claims.iter().find_map(|claim| {
            let rivals = self.requests.iter().filter(is_ahead);
            let blockers = claim.blockers(
                rivals.flat_map(|other| other.claims.iter().map(move |claim| (other, claim))),
            );
            (!blockers.is_empty()).then_some((claim, blockers))
        })
    }
}

impl Request {
    fn is_local(&self) -> bool {
        !self.claims.iter().any(Claim::spans_processes)
    }
}

#[cfg(test)]
mod tests {
    use std::any::TypeId;

    use super::*;
    use crate::admission::Key;

    const SLOTS: usize = 2;

    /// Things 0 and 1 are plain proxies, 2 has slots, and 3 is a lock.
    fn claim(thing: usize, exclusive: bool) -> Claim {
        let proxy = [TypeId::of::<u8>(), TypeId::of::<u16>(), TypeId::of::<u32>()]
            .get(thing)
            .copied();
        let key = proxy.map_or(Key::Machine("lock".into()), Key::Process);
        Claim {
            key,
            label: thing.to_string(),
            exclusive: exclusive || thing == 3,
            slots: (thing == 2).then_some(SLOTS),
        }
    }

    fn assert_exclusion(queue: &Queue) {
        for thing in 0..4 {
            let granted = queue.requests.iter().filter(|request| request.granted);
            let held = granted
                .flat_map(|request| &request.claims)
                .filter(|claim| claim.label == thing.to_string());
            let (holders, alone) = (
                held.clone().count(),
                held.clone().any(|claim| claim.exclusive),
            );
            let room = if thing == 2 { SLOTS } else { usize::MAX };
            assert!(holders <= if alone { 1 } else { room }, "{queue:#?}");
        }
    }

    #[test]
    fn random_needs_never_clash_deadlock_or_starve() {
        for seed in 0..300 {
            println!("seed {seed}");
            let (mut rng, mut queue) = (fastrand::Rng::with_seed(seed), Queue::new());
            for number in 0..600 {
                let running = |place: &u64| queue.of_test(*place).all(|request| request.granted);
                let running: Vec<_> = queue
                    .requests
                    .iter()
                    .map(|request| request.place)
                    .filter(running)
                    .collect();
                assert!(
                    queue.requests.is_empty() || !running.is_empty(),
                    "deadlock: {queue:#?}"
                );
                let oldest = queue
                    .requests
                    .first()
                    .map_or(number, |request| request.number);
                assert!(number - oldest < 400, "starvation: {queue:#?}");

                match (rng.u8(..4), rng.choice(running)) {
                    (0, Some(place)) => {
                        let late = claim(rng.usize(..2), false);
                        if queue
                            .of_test(place)
                            .flat_map(|request| &request.claims)
                            .all(|held| !held.covers(&late))
                        {
                            let test = Arc::clone(&queue.of_test(place).next().unwrap().test);
                            assert!(queue.push(number, test, vec![late]));
                            if queue.is_deadlocked(number) {
                                assert!(
                                    queue.requests.last().unwrap().jumps_queue,
                                    "refused needlessly: {queue:#?}"
                                );
                                queue.remove(number);
                            }
                        }
                    }
                    (1, Some(place)) => {
                        let numbers: Vec<_> =
                            queue.of_test(place).map(|request| request.number).collect();
                        numbers
                            .into_iter()
                            .rev()
                            .for_each(|number| drop(queue.remove(number)));
                    }
                    _ if queue.requests.len() < 10 => {
                        let draws = (0..4)
                            .map(|thing| (thing, rng.u8(..8)))
                            .filter(|(_, draw)| *draw < 4);
                        let claims = draws.map(|(thing, draw)| claim(thing, draw == 0));
                        queue.push(number, "test".into(), claims.collect());
                    }
                    _ => {}
                }
                let numbers: Vec<_> = queue
                    .requests
                    .iter()
                    .map(|request| request.number)
                    .collect();
                numbers
                    .into_iter()
                    .for_each(|number| drop(queue.enter(number)));
                assert_exclusion(&queue);
            }
        }
    }

    #[test]
    fn a_waiting_exclusive_request_is_not_overtaken() {
        let mut queue = Queue::new();
        for (number, thing, exclusive) in
            [(0, 0, false), (1, 0, true), (2, 0, false), (3, 1, false)]
        {
            queue.push(number, "test".into(), vec![claim(thing, exclusive)]);
        }
        let granted = |queue: &Queue| {
            queue
                .requests
                .iter()
                .map(|request| request.granted)
                .collect::<Vec<_>>()
        };
        assert_eq!(granted(&queue), [true, false, false, true]);
        queue.remove(0);
        assert_eq!(granted(&queue), [true, false, true]);
    }
}
