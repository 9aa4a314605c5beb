//! The queue of this process's tests.
//!
//! A test gets all that it declared at once, in order of arrival, as soon as no earlier test stands
//! in its way. Nobody holds one thing while waiting for another, so there is no deadlock, and
//! nobody is overtaken, so there is no starvation. Tests that want different things pass each
//! other.
//!
//! Each thing has a line of its own, so a departure examines only the requests that it may let in.

use std::task::{Poll, Waker};

use super::need::{Key, Need, Obstacle};
use crate::util::test::{Test, TestId};

/// Later requests have greater ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RequestId(u64);

#[derive(Debug)]
pub(super) struct Queue {
    /// Sorted by id.
    requests: Vec<Request>,
    lines: Vec<Line>,
    /// The requests that were not their test's first. They do not wait in order.
    late: Vec<RequestId>,
    /// How many of the requests wait. Mostly none does, and then a departure examines nothing.
    waiting: usize,
    next_id: u64,
}

/// The requests that hold one thing, and then those that wait for it.
#[derive(Debug)]
struct Line {
    key: Key,
    /// Sorted.
    positions: Vec<Position>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    is_waiting: bool,
    /// The id of its test's first request. A request that is made later keeps that place in line.
    place: RequestId,
    id: RequestId,
}

#[derive(Debug)]
struct Request {
    position: Position,
    test: Test,
    needs: Vec<Need>,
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
            lines: Vec::new(),
            late: Vec::new(),
            waiting: 0,
            next_id: 0,
        }
    }

    pub fn is_late(&self, id: RequestId) -> bool {
        self.late.contains(&id)
    }

    pub fn push(&mut self, test: &Test, needs: &[Need]) -> RequestId {
        let id = RequestId(self.next_id);
        self.next_id += 1;
        let mut request = Request {
            position: Position {
                is_waiting: true,
                place: id,
                id,
            },
            test: test.clone(),
            needs: needs.to_vec(),
            jumps_queue: false,
            waker: None,
        };
        for earlier in self.requests_of(test.id) {
            request.position.place = earlier.position.place;
            request.jumps_queue |= earlier.may_hold_up_earlier_tests();
        }
        if request.position.place != id {
            self.late.push(id);
        }
        if request.is_local() && self.blocked(&request).is_none() {
            request.position.is_waiting = false;
        } else {
            self.waiting += 1;
        }
        for need in needs {
            Line::of(&mut self.lines, &need.key).add(request.position);
        }
        self.requests.push(request);
        id
    }

    /// Returns `Ready` once nobody in this process is in the way.
    pub fn poll(&mut self, id: RequestId, waker: &Waker) -> Poll<()> {
        if self.blocked(self.request(id)).is_none() {
            return Poll::Ready(());
        }
        let index = self.index_of(id);
        self.requests[index].waker = Some(waker.clone());
        Poll::Pending
    }

    pub fn check(&self, id: RequestId) -> Result<(), Obstacle> {
        let Some(blocked) = self.blocked(self.request(id)) else {
            return Ok(());
        };
        let holders = blocked
            .by
            .iter()
            .map(|blocker| blocker.describe())
            .collect();
        Err(Obstacle::new(blocked.need, holders))
    }

    /// A request that also queues among processes is granted only by this, once both agree.
    pub fn enter(&mut self, id: RequestId) -> Result<(), Obstacle> {
        if self.waiting > 0 {
            self.check(id)?;
            self.grant(id);
        }
        Ok(())
    }

    /// Returns the wakers of the requests that this clears the way for.
    pub fn remove(&mut self, id: RequestId) -> Vec<Waker> {
        let removed = self.requests.remove(self.index_of(id));
        if removed.position.place != id {
            self.late.retain(|late| *late != id);
        }
        for need in &removed.needs {
            Line::of(&mut self.lines, &need.key).remove(removed.position);
        }
        // There may be a name for each test.
        if !removed.is_local() {
            self.lines.retain(|line| !line.positions.is_empty());
        }
        if removed.position.is_waiting {
            self.waiting -= 1;
        }
        if self.waiting == 0 {
            return Vec::new();
        }

        let mut candidates = self.late.clone();
        for need in &removed.needs {
            candidates.extend(self.front_of_line(need));
        }
        let mut wakers = Vec::new();
        for id in candidates {
            wakers.extend(self.admit_if_unblocked(id));
        }
        wakers
    }

    /// Whether the request waits for tests that, through others, wait for its own test. That takes
    /// two tests that each ask late for what the other holds exclusively.
    pub fn is_deadlocked(&self, id: RequestId) -> bool {
        let start = self.request(id);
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

    /// Returns the waiting requests that the release of `released` may have let through.
    fn front_of_line(&self, released: &Need) -> Vec<RequestId> {
        let mut front = Vec::new();
        for position in self
            .line(&released.key)
            .iter()
            .skip_while(|position| !position.is_waiting)
        {
            let request = self.request(position.id);
            let Some(need) = request.needs.iter().find(|need| need.key == released.key) else {
                continue;
            };
            if self.blockers(request, need).is_empty() {
                front.push(position.id);
            } else if need.is_exclusive || !released.is_exclusive {
                // Those behind it wait for it, or for the same slots.
                break;
            }
        }
        front
    }

    fn admit_if_unblocked(&mut self, id: RequestId) -> Option<Waker> {
        let request = self.request(id);
        if self.blocked(request).is_some() {
            return None;
        }
        if request.is_local() {
            self.grant(id);
        }
        let index = self.index_of(id);
        self.requests[index].waker.take()
    }

    fn grant(&mut self, id: RequestId) {
        let index = self.index_of(id);
        let request = &mut self.requests[index];
        let waiting = request.position;
        if !waiting.is_waiting {
            return;
        }
        self.waiting -= 1;
        request.position.is_waiting = false;
        for need in &request.needs {
            let line = Line::of(&mut self.lines, &need.key);
            line.remove(waiting);
            line.add(request.position);
        }
    }

    fn index_of(&self, id: RequestId) -> usize {
        self.requests
            .partition_point(|request| request.position.id < id)
    }

    fn request(&self, id: RequestId) -> &Request {
        &self.requests[self.index_of(id)]
    }

    fn line(&self, key: &Key) -> &[Position] {
        let line = self.lines.iter().find(|line| line.key == *key);
        line.map_or(&[], |line| &line.positions)
    }

    fn requests_of(&self, test: TestId) -> impl Iterator<Item = &Request> {
        self.requests
            .iter()
            .filter(move |request| request.test.id == test)
    }

    /// Returns the first of the request's needs that has to wait.
    fn blocked<'a>(&'a self, request: &'a Request) -> Option<Blocked<'a>> {
        if !request.position.is_waiting {
            return None;
        }
        for need in &request.needs {
            let by = self.blockers(request, need);
            if !by.is_empty() {
                return Some(Blocked { need, by });
            }
        }
        None
    }

    fn blockers(&self, request: &Request, need: &Need) -> Vec<&Request> {
        let line = self.line(&need.key).iter();
        let ahead = line
            .take_while(|position| request.is_behind(position))
            .map(|position| self.request(position.id))
            .filter(|other| other.test.id != request.test.id);
        need.blockers(ahead.map(|other| (other, other.needs.as_slice())))
    }
}

impl Line {
    fn of<'a>(lines: &'a mut Vec<Self>, key: &Key) -> &'a mut Self {
        let known = lines.iter().position(|line| line.key == *key);
        let index = known.unwrap_or(lines.len());
        if known.is_none() {
            lines.push(Self {
                key: key.clone(),
                positions: Vec::new(),
            });
        }
        &mut lines[index]
    }

    fn add(&mut self, position: Position) {
        let index = self.positions.partition_point(|other| *other < position);
        self.positions.insert(index, position);
    }

    fn remove(&mut self, position: Position) {
        let index = self.positions.partition_point(|other| *other < position);
        self.positions.remove(index);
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

    fn is_behind(&self, other: &Position) -> bool {
        !other.is_waiting || (other.place < self.position.place && !self.jumps_queue)
    }

    fn describe(&self) -> String {
        let state = if self.position.is_waiting {
            " (itself queued)"
        } else {
            ""
        };
        format!("`{}`{state}", self.test.name)
    }
}

#[cfg(test)]
mod model;
