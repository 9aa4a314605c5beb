//! Who owns which session of one manager: a state machine with no I/O, locks or clocks.
//!
//! Ownership comes only from recorded creates. When a manager hands an id out again, the newest
//! create owns it, and the earlier owner leaves it alone.

mod closes;
mod creates;
mod machine;
#[cfg(test)]
mod model;
mod record;

pub use self::closes::CloseKind;
pub(crate) use self::machine::{Ledger, OwnerId};
pub(crate) use self::record::{CreateId, Moment, OwnerRecord, SessionIndex};
pub use self::record::{Creates, SessionId};
