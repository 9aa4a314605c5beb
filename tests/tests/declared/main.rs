//! `track` as the whole declaration: each way in which teardown reaches a manager without a proxy.

mod cleanups;
mod culprits;
mod exclusive;
mod exists;
mod functions;
mod global;
mod held;
mod late;
mod own_methods;
mod results;
mod rooms;
mod strays;
mod teardown;
mod unnamed;
