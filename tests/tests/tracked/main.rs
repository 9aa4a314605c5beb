//! Calls on a tracked manager.
//!
//! The tests of endings and of ownership run here a second time, unchanged. Their proxies declare
//! no method here, so each call goes through `Deref` to the manager's own, tracked one.

#[macro_use]
#[path = "../support/flavors.rs"]
mod flavors;
#[path = "../teardown/manager.rs"]
mod manager;
#[path = "../teardown/prelude.rs"]
mod prelude;
#[path = "../ownership/slot_files.rs"]
mod slot_files;

#[path = "../teardown/creates.rs"]
mod creates;
#[path = "../teardown/endings.rs"]
mod endings;
#[path = "../teardown/neighbours.rs"]
mod neighbours;
#[path = "../teardown/ownership.rs"]
mod ownership;
#[path = "../ownership/rivals.rs"]
mod rivals;
#[path = "../teardown/teardown.rs"]
mod teardown;
#[path = "../ownership/unlucky.rs"]
mod unlucky;

mod external;
mod instances;
mod locks;
mod nesting;
mod outsiders;
mod owners;
mod refusals;
mod sessions;
mod shapes;
mod slots;
mod store;
mod two_proxies;
