//! Proxies: a test's own view of a manager, and of its account there.
//!
//! | File | Job |
//! |---|---|
//! | `definition` | What `#[session_proxy]` declares, and the handle that ties it to an account |
//! | `per_test`, `shared` | What a proxy adds to the fixture that its constructor is |
//! | `public`, `exclusive` | What users name |

mod definition;
#[warn(missing_docs, missing_debug_implementations)]
mod exclusive;
mod per_test;
#[warn(missing_docs, missing_debug_implementations)]
mod public;
mod shared;

pub use self::definition::{
    AbsentRoles, AuditRole, Cleanup, Declared, ExistsRole, Handle, ListRole, SharedSlot,
    SharingRole, ShutdownRole,
};
pub use self::exclusive::Exclusive;
pub use self::per_test::set_up_per_test;
pub use self::public::{Event, Proxy};
pub use self::shared::{declare_needs, set_up_shared, start_shared};
