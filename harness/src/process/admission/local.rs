//! The queue of this process's tests.
//!
//! A test gets all that it declared at once, in order of arrival, as soon as no earlier test stands
//! in its way. Nobody holds one thing while waiting for another, so there is no deadlock, and
//! nobody is overtaken, so there is no starvation. Tests that want different things pass each
//! other.

use std::task::{Poll, Waker};

use super::need::{Need, Obstacle};
use crate::util::test::{Test, TestId};

/// Later requests have greater ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RequestId(u64);

#[derive(Debug)]
pub(super) struct Queue {
    /// In order of arrival.
    requests: Vec<Request>,
    next_id: u64,
}

#[derive(Debug)]
struct Request {
    id: RequestId,
    /// The id of its test's first request. A request that is made later keeps that place in line.
    place: RequestId,
    test: Test,
    needs: Vec<Need>,
    /// A request that also queues among processes gets this only from `enter`, once both agree.
    is_granted: bool,
    /// Set on the late request of a test that others may be queueing behind.
    jumps_queue: bool,
    waker: Option<Waker>,
}

/// A need that cannot be granted yet.
struct Blocked<'a> {
    need: &'a Need,
    by: Vec<&'a Request>,
}

impl Queue {
    pub const fn new() -> Self {
        Self {
            requests: Vec::new(),
            next_id: 0,
        }
    }

    pub fn has_request_of(&self, test: &Test) -> bool {
        self.requests_of(test.id).next().is_some()
    }

    pub fn push(&mut self, test: &Test, needs: &[Need]) -> RequestId {
        let id = RequestId(self.next_id);
        self.next_id += 1;
        let mut request = Request {
            id,
            place: id,
            test: test.clone(),
            needs: needs.to_vec(),
            is_granted: false,
            jumps_queue: false,
            waker: None,
        };
        for earlier in self.requests_of(test.id) {
            request.place = earlier.place;
            request.jumps_queue |= earlier.may_hold_up_earlier_tests();
        }
        request.is_granted = request.is_local() && self.blocked(&request).is_none();
        self.requests.push(request);
        id
    }

    /// Is ready once nobody in this process is in the way.
    pub fn poll(&mut self, id: RequestId, waker: &Waker) -> Poll<()> {
        if self.check(id).is_ok() {
            return Poll::Ready(());
        }
        let index = self.index_of(id);
        self.requests[index].waker = Some(waker.clone());
        Poll::Pending
    }

    pub fn check(&self, id: RequestId) -> Result<(), Obstacle> {
        let Some(blocked) = self.blocked(&self.requests[self.index_of(id)]) else {
            return Ok(());
        };
        let holders = blocked
            .by
            .iter()
            .map(|blocker| blocker.describe())
            .collect();
        Err(Obstacle::new(blocked.need, holders))
    }

    pub fn enter(&mut self, id: RequestId) -> Result<(), Obstacle> {
        self.check(id)?;
        let index = self.index_of(id);
        self.requests[index].is_granted = true;
        Ok(())
    }

    /// Returns the wakers of the requests that this clears the way for.
    pub fn remove(&mut self, id: RequestId) -> Vec<Waker> {
        self.requests.remove(self.index_of(id));
        let mut wakers = Vec::new();
        for index in 0..self.requests.len() {
            let request = &self.requests[index];
            if request.is_granted || self.blocked(request).is_some() {
                continue;
            }
            let request = &mut self.requests[index];
            request.is_granted = request.is_local();
            wakers.extend(request.waker.take());
        }
        wakers
    }

    /// Whether the request waits for tests that, through others, wait for its own test. That takes
    /// two tests that each ask late for what the other holds exclusively.
    pub fn is_deadlocked(&self, id: RequestId) -> bool {
        let start = &self.requests[self.index_of(id)];
        let mut to_visit = vec![start];
        let mut seen = Vec::new();
        while let Some(request) = to_visit.pop() {
            let Some(blocked) = self.blocked(request) else {
                continue;
            };
            for blocker in blocked.by {
                let test = blocker.test.id;
                if test == start.test.id {
                    return true;
                }
                if !seen.contains(&test) {
                    seen.push(test);
                    to_visit.extend(self.requests_of(test));
                }
            }
        }
        false
    }

    fn index_of(&self, id: RequestId) -> usize {
        let found = self
            .requests
            .binary_search_by_key(&id, |request| request.id);
        found.expect("a request stays in the queue until it is removed")
    }

    fn requests_of(&self, test: TestId) -> impl Iterator<Item = &Request> {
        self.requests
            .iter()
            .filter(move |request| request.test.id == test)
    }

    /// Returns the first of the request's needs that has to wait.
    fn blocked<'a>(&'a self, request: &'a Request) -> Option<Blocked<'a>> {
        if request.is_granted {
            return None;
        }
        for need in &request.needs {
            let ahead = self
                .requests
                .iter()
                .filter(|other| other.is_ahead_of(request));
            let by = need.blockers(ahead.map(|other| (other, other.needs.as_slice())));
            if !by.is_empty() {
                return Some(Blocked { need, by });
            }
        }
        None
    }
}

impl Request {
    fn is_local(&self) -> bool {
        !self.needs.iter().any(Need::spans_processes)
    }

    /// An exclusive need keeps earlier tests' late requests waiting, and one that spans processes
    /// may have been granted out of this queue's order.
    fn may_hold_up_earlier_tests(&self) -> bool {
        self.needs
            .iter()
            .any(|need| need.is_exclusive || need.spans_processes())
    }

    fn is_ahead_of(&self, other: &Self) -> bool {
        if self.test.id == other.test.id {
            return false;
        }
        self.is_granted || (self.place < other.place && !other.jumps_queue)
    }

    fn describe(&self) -> String {
        let state = if self.is_granted {
            ""
        } else {
            " (itself queued)"
        };
        format!("`{}`{state}", self.test.name)
    }
}

#[cfg(test)]
mod tests {
    use std::any::TypeId;

    use super::*;
    use crate::process::admission::need::Key;

    const SLOTS: usize = 2;

    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Thing {
        Proxy,
        OtherProxy,
        ProxyWithSlots,
        Lock,
    }

    const THINGS: [Thing; 4] = [
        Thing::Proxy,
        Thing::OtherProxy,
        Thing::ProxyWithSlots,
        Thing::Lock,
    ];

    impl Thing {
        fn need(self, is_exclusive: bool) -> Need {
            let key = match self {
                Self::Proxy => Key::Process(TypeId::of::<u8>()),
                Self::OtherProxy => Key::Process(TypeId::of::<u16>()),
                Self::ProxyWithSlots => Key::Process(TypeId::of::<u32>()),
                Self::Lock => Key::Machine("lock".into()),
            };
            Need {
                key,
                label: format!("{self:?}"),
                is_exclusive: is_exclusive || self == Self::Lock,
                slots: if self == Self::ProxyWithSlots {
                    Some(SLOTS)
                } else {
                    None
                },
            }
        }
    }

    fn assert_exclusion(queue: &Queue) {
        for thing in THINGS {
            let Need { key, slots, .. } = thing.need(false);
            let granted = queue.requests.iter().filter(|request| request.is_granted);
            let held: Vec<_> = granted
                .flat_map(|request| &request.needs)
                .filter(|need| need.key == key)
                .collect();
            let room = if held.iter().any(|need| need.is_exclusive) {
                1
            } else {
                slots.unwrap_or(usize::MAX)
            };
            assert!(held.len() <= room, "{queue:#?}");
        }
    }

    /// Returns the tests that have all that they asked for.
    fn running(queue: &Queue) -> Vec<Test> {
        let tests = queue.requests.iter().map(|request| request.test.clone());
        tests
            .filter(|test| queue.requests_of(test.id).all(|request| request.is_granted))
            .collect()
    }

    fn ask_late(queue: &mut Queue, test: &Test, need: Need) {
        let mut held = queue
            .requests_of(test.id)
            .flat_map(|request| &request.needs);
        if held.any(|held| held.covers(&need)) {
            return;
        }
        drop(held);
        assert!(queue.has_request_of(test));
        let id = queue.push(test, &[need]);
        if queue.is_deadlocked(id) {
            let request = queue.requests.last().unwrap();
            assert!(request.jumps_queue, "refused needlessly: {queue:#?}");
            queue.remove(id);
        }
    }

    fn end(queue: &mut Queue, test: &Test) {
        let ids: Vec<_> = queue
            .requests_of(test.id)
            .map(|request| request.id)
            .collect();
        for id in ids.into_iter().rev() {
            queue.remove(id);
        }
    }

    fn arrive(queue: &mut Queue, rng: &mut fastrand::Rng) {
        let mut needs = Vec::new();
        for thing in THINGS {
            let draw = rng.u8(..8);
            if draw < 4 {
                needs.push(thing.need(draw == 0));
            }
        }
        queue.push(&Test::new("test"), &needs);
    }

    #[test]
    fn random_needs_never_clash_deadlock_or_starve() {
        for seed in 0..300 {
            println!("seed {seed}");
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut queue = Queue::new();
            for round in 0..600 {
                // So that a request's id is the round in which it was made.
                queue.next_id = round;
                let running = running(&queue);
                if let Some(oldest) = queue.requests.first() {
                    assert!(!running.is_empty(), "deadlock: {queue:#?}");
                    assert!(round - oldest.id.0 < 400, "starvation: {queue:#?}");
                }

                match (rng.u8(..4), rng.choice(running)) {
                    (0, Some(test)) => {
                        ask_late(&mut queue, &test, THINGS[rng.usize(..2)].need(false))
                    }
                    (1, Some(test)) => end(&mut queue, &test),
                    _ if queue.requests.len() < 10 => arrive(&mut queue, &mut rng),
                    _ => {}
                }
                let ids: Vec<_> = queue.requests.iter().map(|request| request.id).collect();
                for id in ids {
                    let _ = queue.enter(id);
                }
                assert_exclusion(&queue);
            }
        }
    }

    #[test]
    fn a_waiting_exclusive_request_is_not_overtaken() {
        let mut queue = Queue::new();
        let first = queue.push(&Test::new("first"), &[Thing::Proxy.need(false)]);
        queue.push(&Test::new("exclusive"), &[Thing::Proxy.need(true)]);
        queue.push(&Test::new("later"), &[Thing::Proxy.need(false)]);
        queue.push(&Test::new("unrelated"), &[Thing::OtherProxy.need(false)]);

        let granted = |queue: &Queue| -> Vec<bool> {
            queue
                .requests
                .iter()
                .map(|request| request.is_granted)
                .collect()
        };
        assert_eq!(granted(&queue), [true, false, false, true]);
        queue.remove(first);
        assert_eq!(granted(&queue), [true, false, true]);
    }
}
