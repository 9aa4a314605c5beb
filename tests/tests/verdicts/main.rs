//! With no option set, a test that has gone wrong fails, and a correct one passes.

#[macro_use]
#[path = "../support/flavors.rs"]
mod flavors;

mod databases;
mod guards;
mod hang_ups;
mod hooks;
mod slots;
mod survivors;
mod tasks;
mod threads;
