//! Checks the queue with seeded arrivals, late requests and departures.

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
            label: format!("{self:?}").into(),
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
        let granted = queue
            .requests
            .iter()
            .filter(|request| !request.position.is_waiting);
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
        .filter(|test| {
            queue
                .requests_of(test.id)
                .all(|request| !request.position.is_waiting)
        })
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
    let id = queue.push(test, &[need]);
    assert!(queue.is_late(id));
    if queue.is_deadlocked(id) {
        let request = queue.request(id);
        assert!(request.jumps_queue, "refused needlessly: {queue:#?}");
        remove(queue, id);
    } else {
        let _ = queue.enter(id);
    }
}

/// Removes a request, and asserts that each that it was keeping out is woken.
fn remove(queue: &mut Queue, id: RequestId) {
    let mut sleepers: Vec<_> = queue
        .requests
        .iter()
        .map(|request| request.position.id)
        .collect();
    sleepers.retain(|sleeper| *sleeper != id && queue.poll(*sleeper, Waker::noop()).is_pending());
    queue.remove(id);
    for sleeper in sleepers {
        let is_woken = queue.request(sleeper).waker.is_none();
        assert!(
            is_woken || queue.check(sleeper).is_err(),
            "{sleeper:?} sleeps on: {queue:#?}"
        );
    }
}

fn end(queue: &mut Queue, test: &Test) {
    let ids: Vec<_> = queue
        .requests_of(test.id)
        .map(|request| request.position.id)
        .collect();
    for id in ids.into_iter().rev() {
        remove(queue, id);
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
    let id = queue.push(&Test::new("test"), &needs);
    let _ = queue.enter(id);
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
            if let Some(oldest) = queue.requests.first().map(|request| &request.position.id) {
                assert!(!running.is_empty(), "deadlock: {queue:#?}");
                assert!(round - oldest.0 < 400, "starvation: {queue:#?}");
            }

            match (rng.u8(..4), rng.choice(running)) {
                (0, Some(test)) => ask_late(&mut queue, &test, THINGS[rng.usize(..2)].need(false)),
                (1, Some(test)) => end(&mut queue, &test),
                _ if queue.requests.len() < 10 => arrive(&mut queue, &mut rng),
                _ => {}
            }
            let ids: Vec<_> = queue
                .requests
                .iter()
                .map(|request| request.position.id)
                .collect();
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
            .map(|request| !request.position.is_waiting)
            .collect()
    };
    assert_eq!(granted(&queue), [true, false, false, true]);
    queue.remove(first);
    assert_eq!(granted(&queue), [true, false, true]);
}
