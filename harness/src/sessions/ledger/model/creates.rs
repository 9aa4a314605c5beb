//! The events that give a session.

use super::world::{CALL, Create, Session, State, World};
use crate::scope::Timing;
use crate::sessions::creator::Creator;
use crate::sessions::ledger::{Added, SessionKey};
use crate::sessions::method::Creates;

/// It may be inside the newest create. If that is another test's, this one has a named owner.
pub fn begin(world: &mut World, test: Option<usize>, id: u8) {
    let owner = test.map(|test| world.tests[test].id);
    let is_inner = world.rng.bool();
    let outer = world.creates.last().filter(|_| is_inner);
    let family = outer.map_or(world.now, |outer| outer.family);
    let outer = outer.map(|outer| outer.ticket);
    let kind = Creates {
        is_cancel_safe: false,
        returns_id: world.rng.bool(),
    };
    let ticket = world
        .ledger
        .begin_create(owner, CALL, kind, outer, Timing::InBody);
    let mut create = Create {
        ticket,
        test,
        began: world.now,
        family,
        returns_id: kind.returns_id,
        chosen: Some(id).filter(|_| !kind.returns_id),
        has_found_it: false,
    };
    if create.chosen.is_some() && world.owned(id).is_none() && world.rng.u8(..4) == 0 {
        world.reached.push("a claim finds its id there");
        world.ledger.note_found(ticket, &id);
        create.has_found_it = true;
    } else if create.chosen.is_some() {
        let is_refused = world.ledger.claim(ticket, &id).is_err();
        assert_eq!(
            is_refused,
            test.is_some_and(|test| world.is_foreign(test, id))
        );
        if is_refused {
            world.reached.push("a claim is refused");
            assert!(world.ledger.end_create(ticket));
            return;
        }
    }
    world.creates.push(create);
}

/// Ends some create that has none inside it.
pub fn end(world: &mut World, id: u8) {
    let Some(family) = world.rng.choice(&world.creates).map(|create| create.family) else {
        return;
    };
    let position = world
        .creates
        .iter()
        .rposition(|create| create.family == family);
    let create = world
        .creates
        .remove(position.expect("the family has a create"));
    // An outer create mostly returns the id that an inner one has made.
    let inner = world
        .sessions
        .iter()
        .rfind(|session| session.family == family);
    let id = create
        .chosen
        .or(inner.map(|session| session.id))
        .unwrap_or(id);

    if world.rng.u8(..5) == 0 {
        world.reached.push("a create fails");
    } else if let Some(test) = create.test {
        succeed_for_test(world, &create, test, id);
    } else {
        succeed_for_nobody(world, &create, id);
    }
    assert!(world.ledger.end_create(create.ticket));
}

/// Whether the create has only returned what it, or a create inside it, has found or made.
fn passes_on(world: &World, create: &Create, id: u8) -> bool {
    let outermost = world
        .creates
        .iter()
        .find(|outer| outer.began == create.family);
    let has_found = |create: &Create| create.has_found_it && create.chosen == Some(id);
    let is_from_within = |session: usize| {
        let Session {
            family, created_at, ..
        } = world.sessions[session];
        family == create.family && created_at > create.began && !world.is_being_closed(session)
    };
    has_found(create)
        || outermost.is_some_and(has_found)
        || world.owned(id).is_some_and(is_from_within)
}

fn succeed_for_test(world: &mut World, create: &Create, test: usize, id: u8) {
    let timing = if world.rng.bool() {
        Timing::InBody
    } else {
        Timing::InTeardown
    };
    let new = world.new_session(timing);
    let added = world
        .ledger
        .add_session(create.ticket, world.tests[test].id, id, new);
    let earlier = world.owned(id);
    if passes_on(world, create, id) {
        match earlier.map(|session| world.sessions[session].test == test) {
            Some(true) => world
                .reached
                .push("a create passes on its own test's session"),
            Some(false) => world
                .reached
                .push("a create passes on a named owner's session"),
            None => {}
        }
        return assert_eq!(added, Added::PassedOn);
    }

    if let Some(earlier) = earlier.filter(|earlier| world.sessions[*earlier].test == test) {
        let is_being_closed = world.is_being_closed(earlier);
        let session = &mut world.sessions[earlier];
        let is_the_same = match session.state {
            // A cleanup may look its session up, or resume it, in order to close it.
            State::Cleaning => {
                timing == Timing::InTeardown
                    && (!is_being_closed || !create.returns_id || session.is_put_aside)
            }
            _ => !is_being_closed,
        };
        if is_the_same {
            let is_resumed = session.state == State::Open && session.is_put_aside;
            world.reached.push(if is_resumed {
                "a create resumes a session"
            } else {
                "a create repeats a session"
            });
            session.is_put_aside &= !is_resumed;
            (session.created_at, session.family) = (world.now, create.family);
            return assert_eq!(added, Added::Again);
        }
    }
    match earlier.map(|earlier| &world.sessions[earlier]) {
        Some(earlier) if earlier.state == State::Postponed => world
            .reached
            .push("a create takes over from a put-off close"),
        Some(earlier) if earlier.test != test => {
            world.reached.push("a create takes over from another test")
        }
        _ => {}
    }
    let Added::New(key) = added else {
        panic!("the newest create owns {id}, but it was {added:?}");
    };
    open(world, test, id, key, create.family);
}

fn open(world: &mut World, test: usize, id: u8, key: SessionKey, family: u64) {
    forget(world, id);
    world.latest.insert(id, world.sessions.len());
    world.sessions.push(Session {
        id,
        test,
        key,
        state: State::Open,
        is_put_aside: false,
        created_at: world.now,
        family,
        awaits_verification: false,
    });
}

fn succeed_for_nobody(world: &mut World, create: &Create, id: u8) {
    world
        .ledger
        .add_unowned(create.ticket, id, CALL, Some(Creator::of_this_thread()));
    let is_open = world.owned(id).is_some() || world.nobodys.contains_key(&id);
    if passes_on(world, create, id) {
        return;
    }
    if is_open && !create.returns_id {
        return world.reached.push("a create for nobody joins");
    }
    if is_open {
        world.reached.push("a create for nobody takes over");
    }
    forget(world, id);
    world.nobodys.insert(id, world.now);
}

/// The manager has given the id out anew.
fn forget(world: &mut World, id: u8) {
    if let Some(earlier) = world.owned(id) {
        world.sessions[earlier].state = State::Superseded;
    }
    world.latest.remove(&id);
    world.nobodys.remove(&id);
}

pub fn forget_owner(world: &mut World, id: u8) {
    world.reached.push("an id is given away");
    world.ledger.forget_owner(&id);
    forget(world, id);
}

pub fn take_over(world: &mut World, test: usize, id: u8) {
    let is_free = world.owned(id).is_none()
        && !world.nobodys.contains_key(&id)
        && !world.is_foreign(test, id);
    let new = world.new_session(Timing::InBody);
    let key = world.ledger.take_over(world.tests[test].id, id, new);
    assert_eq!(key.is_some(), is_free);
    match key {
        Some(key) => {
            world.reached.push("a session is adopted");
            open(world, test, id, key, world.now);
        }
        None => world.reached.push("an adoption is refused"),
    }
}

pub fn give_up(world: &mut World, test: usize) {
    let given_up = world.ledger.give_up_creates(world.tests[test].id);
    let own: Vec<_> = world
        .creates
        .extract_if(.., |create| create.test == Some(test))
        .collect();
    assert_eq!(given_up.len(), own.len());
    for create in own {
        world.reached.push("a create is given up on");
        assert!(!world.ledger.end_create(create.ticket));
    }
}
