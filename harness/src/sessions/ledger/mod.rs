//! Who owns which session of one manager: a state machine with no I/O, locks or clocks.
//!
//! Ownership comes only from recorded creates. When a manager hands an id out again, the newest
//! create owns it, and the earlier owner leaves it alone.
//!
//! | File | Job |
//! |---|---|
//! | `record` | One test's sessions, and what has become of each |
//! | `machine` | The owners, and the questions about an id |
//! | `creates`, `closes` | The events |
//! | `model` | The test of all those against a plain model |

mod closes;
mod creates;
mod machine;
#[cfg(test)]
mod model;
mod record;

pub(crate) use self::closes::{CloseTicket, Closer};
pub(crate) use self::creates::{Added, CreateTicket, NewSession};
pub(crate) use self::machine::{CreateId, Ledger, OwnerId, SessionKey, Unowned};
pub(crate) use self::record::{Record, Session};
