//! `Lifecycle`, on managers that are sound and on managers with a known bug.

#[macro_use]
#[path = "../lifecycle/flavors.rs"]
#[allow(dead_code, reason = "another suite uses the rest")]
mod flavors;

mod async_bugs;
mod blocking_bugs;
mod endings;
mod manager;
mod misuse;
mod sound;
