//! Proxies: a test's own view of a manager.

mod audit;
mod begun;
mod books;
mod call;
mod declared;
mod exclusive;
mod holding;
mod injection;
mod lister;
mod lookup;
mod public;
mod shared;
mod shared_scope;
mod shield;
mod sweep;

pub use self::exclusive::Exclusive;
pub use self::injection::Injection;
pub use self::public::{Event, Proxy};
pub use self::shared_scope::SharedScope;

/// What `#[session_proxy]` and `inject!` expand to.
pub mod generated {
    pub use super::audit::own;
    pub use super::begun::Begun;
    pub use super::books::External;
    pub use super::call::Call;
    pub use super::declared::{AbsentRoles, Audit, Cleanup, Declared, Exists, Shutdown};
    pub use super::holding::Handle;
    pub use super::injection::{Injected, Method};
    pub use super::lookup::{Declares, Lookup, name_hash};
    pub use super::shared::{Shared, Sharing, declare, hold};
    pub use super::shield::Shield;
}
