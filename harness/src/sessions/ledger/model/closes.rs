//! The events that end a session, or a test.

use super::world::{Close, STAMP, State, World};
use crate::report::Fate;
use crate::sessions::ledger::Closer;
use crate::sessions::method::CloseKind;

pub fn begin(world: &mut World, test: Option<usize>, id: u8) {
    if test.is_some_and(|test| world.is_foreign(test, id)) {
        return world.reached.push("a close is refused");
    }
    let session = world.owned(id).filter(|session| {
        let owner = world.sessions[*session].test;
        test == Some(owner) || !world.tests[owner].has_ended
    });
    let key = session.map(|session| world.sessions[session].key);
    if let Some(test) = test {
        assert_eq!(
            world.ledger.check(world.tests[test].id, &id).ok(),
            Some(key)
        );
    }
    let ticket = world.ledger.begin_close(key);
    world.closes.push(Close {
        ticket,
        id,
        session,
        is_from_outside: test.is_none(),
        began: world.now,
    });
}

pub fn end(world: &mut World) {
    if world.closes.is_empty() {
        return;
    }
    let close = world.closes.remove(world.rng.usize(..world.closes.len()));
    let kinds = [
        None,
        Some(CloseKind::Suspend),
        Some(CloseKind::Close),
        Some(CloseKind::Verified),
    ];
    let kind = world.rng.choice(kinds).flatten();
    let closer = if close.is_from_outside {
        Closer::NoTest
    } else {
        Closer::Teardown
    };
    let must_verify = world.ledger.end_close(
        close.ticket,
        &close.id,
        closer,
        kind.map(|kind| (kind, STAMP)),
    );

    let Some(index) = close.session else {
        if kind.is_some_and(CloseKind::is_final) {
            close_what_was_there(world, &close);
        }
        return assert!(!must_verify);
    };
    let is_the_last = !world.is_being_closed(index);
    let session = &mut world.sessions[index];
    match kind {
        None => world.reached.push("a close fails"),
        Some(CloseKind::Suspend) if session.state == State::Open => {
            world.reached.push("a session is suspended");
            session.is_put_aside = true;
        }
        Some(CloseKind::Close | CloseKind::Verified) if session.state.is_owned() => {
            let is_cleanup = session.state == State::Cleaning && !close.is_from_outside;
            session.state = if is_cleanup {
                State::CleanedUp
            } else {
                State::Gone
            };
            world.reached.push(match closer {
                Closer::NoTest => "a session is closed from outside",
                Closer::Owner | Closer::Teardown => "a session is closed",
            });
        }
        Some(_) => {}
    }
    session.awaits_verification |= kind == Some(CloseKind::Verified);
    assert_eq!(must_verify, session.awaits_verification && is_the_last);
    if must_verify {
        session.awaits_verification = false;
        find_it_still_there(world, index);
    }
}

/// A session that has been created since the close began is another one.
fn close_what_was_there(world: &mut World, close: &Close) {
    if world
        .nobodys
        .get(&close.id)
        .is_some_and(|created_at| *created_at < close.began)
    {
        world.reached.push("nobody's session is closed");
        world.nobodys.remove(&close.id);
    }
    if let Some(session) = world.owned(close.id)
        && world.sessions[session].created_at < close.began
    {
        world.sessions[session].state = State::Gone;
    }
}

fn find_it_still_there(world: &mut World, index: usize) {
    let session = &mut world.sessions[index];
    let is_taken_back = world.latest.get(&session.id) == Some(&index) && !session.state.is_owned();
    assert_eq!(world.ledger.reopen(session.key), is_taken_back);
    if is_taken_back {
        world.reached.push("a close is taken back");
        let was_cleanup = session.state == State::CleanedUp;
        session.state = if was_cleanup {
            State::CleanupFailed
        } else {
            State::Open
        };
    }
}

pub fn disown(world: &mut World, test: usize, id: u8) {
    let own = world
        .owned(id)
        .filter(|session| world.sessions[*session].test == test);
    assert_eq!(
        world.ledger.disown(world.tests[test].id, &id).is_some(),
        own.is_some()
    );
    if let Some(session) = own {
        world.reached.push("a session is disowned");
        let state = &mut world.sessions[session].state;
        *state = if *state == State::Cleaning {
            State::CleanedUp
        } else {
            State::Gone
        };
    }
}

/// Returns one of the newest sessions of the tests that are still in the ledger.
fn some_session(world: &mut World) -> Option<usize> {
    let is_present = |session: &usize| !world.tests[world.sessions[*session].test].has_left;
    let newest: Vec<_> = (0..world.sessions.len())
        .rev()
        .filter(is_present)
        .take(6)
        .collect();
    world.rng.choice(newest)
}

pub fn begin_cleanup(world: &mut World) {
    let Some(session) = some_session(world) else {
        return;
    };
    let session = &mut world.sessions[session];
    if session.state == State::Open && world.rng.u8(..8) == 0 {
        world.reached.push("a session ends with its manager");
        world.ledger.end_with_manager(session.key);
        session.state = State::Gone;
        return;
    }
    let needs_one = matches!(session.state, State::Open | State::Postponed);
    assert_eq!(
        world.ledger.begin_cleanup(session.key),
        needs_one,
        "once, and only while it is the owner's"
    );
    if session.state == State::Postponed {
        world.reached.push("a put-off cleanup runs");
    }
    if needs_one {
        session.state = State::Cleaning;
    }
}

pub fn end_cleanup(world: &mut World) {
    let Some(session) = some_session(world) else {
        return;
    };
    let (fate, state) = match world.rng.u8(..6) {
        0 => (Fate::CleanedUp, State::CleanedUp),
        1 => (Fate::CleanupFailed, State::CleanupFailed),
        2 => (Fate::Vanished, State::Gone),
        _ => (Fate::Postponed, State::Postponed),
    };
    let session = &mut world.sessions[session];
    world.ledger.end_cleanup(session.key, fate, STAMP);
    if session.state == State::Cleaning {
        session.state = state;
        world.reached.push(if state == State::Postponed {
            "a cleanup is put off"
        } else {
            "a cleanup ends"
        });
    }
}

/// A test ends first, and leaves once none of its calls is in flight.
pub fn end_test(world: &mut World, test: usize) {
    let owner = &mut world.tests[test];
    if !owner.has_ended {
        owner.has_ended = true;
        world.ledger.record_mut(owner.id).has_ended = true;
        return;
    }
    let is_own = |session: &usize| world.sessions[*session].test == test;
    let is_creating = world.creates.iter().any(|create| create.test == Some(test));
    if is_creating
        || world
            .closes
            .iter()
            .any(|close| close.session.as_ref().is_some_and(is_own))
    {
        return;
    }
    world.reached.push("an owner leaves");
    owner.has_left = true;
    world.ledger.leave(owner.id);
    world.latest.retain(|_, session| !is_own(session));
}
