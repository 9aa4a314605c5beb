//! `Lifecycle`, on managers that are sound and on managers with a known bug.

#[macro_use]
#[path = "../support/flavors.rs"]
mod flavors;

mod async_bugs;
mod background;
mod blocking_bugs;
mod endings;
mod globals;
mod manager;
mod misuse;
mod sound;
