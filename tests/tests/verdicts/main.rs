//! With no option set, a test that has gone wrong fails, and a correct one passes.

#[macro_use]
#[path = "../lifecycle/flavors.rs"]
#[allow(dead_code, reason = "not every way to run the flavors is needed")]
mod flavors;

mod clocks;
mod crashes;
mod databases;
mod guards;
mod hang_ups;
mod hooks;
mod leftovers;
mod slots;
mod survivors;
mod tasks;
mod threads;
mod writers;
