//! The protocol of one call on a manager. Every kind of method goes through the same stages:
//!
//! | Stage | Method of [`Call`] | What happens |
//! |---|---|---|
//! | Admit | `admit` | Exclusivity is checked, injected faults fire, another test's id is refused, and a create or close is entered in the ledger as in flight |
//! | Run | `run` | The manager's method runs with the test's scope current |
//! | Record | `succeeded` | The ledger and the journal learn the result |
//! | Cut | `keep_own` | A listing loses other tests' sessions |
//! | Leave | `leave` | A close is verified, a listing waits for what it could not decide, and the result waits at an injected `hold_after` |
//!
//! Dropping a `Call` before `succeeded` records that it failed, so a panic or a cancellation needs
//! no stage of its own. A sync method uses the `_blocking` forms.
//!
//! The macro only describes the method in a `Method`, and calls the stages in order. It cannot
//! hand over closures instead, because an `id` expression may read an argument that the call itself
//! has borrowed mutably.
//!
//! # Adding a role
//!
//! Here, an id that is known before the call goes in `Ids`, a flag goes in `Method`, and the
//! behaviour goes in its stage. In the macro crate's `call/` folder, `options` reads the role,
//! `roles` holds it (see `names` and `id_expressions`), `validate` checks it, and `ids` or `stages`
//! fills in the new field. `proxy/roles` and `track/parse` each list the `ROLES` that they take.
//!
//! The compiler does not point to these, so check them too: `Method::covers`, `View::inside`,
//! `TrackedMethod::may_matter`, the macros' `go_together`, and the tables of roles in the crate's
//! `reference/` folder.

mod admit;
mod close;
mod context;
mod create;
mod eager;
mod listing;
mod other_ledgers;
mod protocol;
mod shield;
mod verify;

pub(super) use self::close::Close;
pub(super) use self::context::CallContext;
pub use self::context::Refused;
pub(super) use self::create::adopt;
pub use self::eager::{BuiltCall, EagerCall};
pub use self::listing::Collection;
pub(super) use self::other_ledgers::OtherLedgers;
pub use self::protocol::{Call, Pause};
pub use self::shield::Shield;
