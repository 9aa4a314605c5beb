//! Checks the ledger against a plain model, on seeded random walks through all of its events.
//!
//! `world` has the model and the questions that are compared after each event. `creates` and `closes`
//! have the events.

mod closes;
mod creates;
mod world;

use std::collections::BTreeMap;

use self::world::World;

/// Each must be reached often, or the walk proves little.
const TRANSITIONS: [&str; 28] = [
    "a claim is refused",
    "a claim finds its id there",
    "a create fails",
    "a create is given up on",
    "a create passes on a named owner's session",
    "a create passes on its own test's session",
    "a create takes over from another test",
    "a create takes over from a put-off close",
    "a create repeats a session",
    "a create resumes a session",
    "a create for nobody joins",
    "a create for nobody takes over",
    "an id is given away",
    "a session is adopted",
    "an adoption is refused",
    "a close is refused",
    "a close fails",
    "a session is suspended",
    "a session is closed",
    "a session is closed from outside",
    "nobody's session is closed",
    "a close is taken back",
    "a session is disowned",
    "a session ends with its manager",
    "a cleanup is put off",
    "a put-off cleanup runs",
    "a cleanup ends",
    "an owner leaves",
];

#[test]
fn the_ledger_agrees_with_the_model_after_every_event() {
    let mut reached = BTreeMap::<_, usize>::new();
    for seed in 0..200 {
        println!("seed {seed}");
        let mut world = World::new(seed);
        for _ in 0..500 {
            step(&mut world);
            world.compare();
        }
        for transition in world.reached {
            *reached.entry(transition).or_default() += 1;
        }
    }
    for transition in TRANSITIONS {
        let times = reached.remove(transition).unwrap_or_default();
        assert!(times >= 10, "{transition} only {times} times");
    }
    assert!(reached.is_empty(), "not listed: {reached:?}");
}

fn step(world: &mut World) {
    world.now += 1;
    let test = world.some_test();
    let id = world.some_id();
    match world.rng.u8(..40) {
        0..=6 => creates::begin(world, Some(test), id),
        7..=8 => creates::begin(world, None, id),
        9..=18 => creates::end(world, id),
        19 => creates::give_up(world, test),
        20 => creates::forget_owner(world, id),
        21 => creates::take_over(world, test, id),
        22..=24 => closes::begin(world, Some(test), id),
        25 => closes::begin(world, None, id),
        26..=30 => closes::end(world),
        31 => closes::disown(world, test, id),
        32..=34 => closes::begin_cleanup(world),
        35..=37 => closes::end_cleanup(world),
        _ => closes::end_test(world, test),
    }
}
