//! All that generated code and `cargo session-test` name. Both are pinned to this very version, so
//! nothing here is stable.
//!
//! The files here let generated code treat a value by its type, which a macro cannot see. Each has
//! a chain of types that deref to one another, and whose methods share their names. Method
//! resolution takes the first link whose `impl` applies. So any alias of `Result` is known for one,
//! and no trait has to be imported into the user's code.

/// Makes `$outer` fall back on its field.
macro_rules! falls_back {
    ([$($generics:tt)*] $outer:ty => $inner:ty) => {
        impl<$($generics)*> std::ops::Deref for $outer {
            type Target = $inner;

            #[inline]
            fn deref(&self) -> &$inner {
                &self.0
            }
        }
    };
}

mod argument;
mod describe;
mod hold;
mod id;
mod keep;
mod levels;
mod lookup;
mod outputs;
mod parameters;
mod reach;
mod returned;
mod shape;
mod tracking;
mod typing;
mod unawaited;

pub use inventory::submit;

pub use self::argument::{ByReference, ByValue, ForFunction, Optional, Required};
pub use self::describe::Describe;
pub use self::hold::Hold;
pub use self::id::{IdOf, apply};
pub use self::keep::Keep;
pub use self::levels::Follow;
pub use self::lookup::{Declares, Lookup, name_hash};
pub use self::outputs::{Awaitable, Presence, answer};
pub use self::parameters::{RunWideParameter, SharedParameter};
pub use self::reach::{Missing, Seek, require_manager};
pub use self::returned::Returned;
pub use self::shape::{Shape, cannot_fail};
pub use self::tracking::{Cloneable, StandIn, TextOf, convertible};
pub use self::typing::{call, call_with, call_with_both, erase};
pub use self::unawaited::Unawaited;
pub use crate::fixtures::shared::{
    Codec, Dependency, FixtureDeclaration, Shared, SharedFixture, declare_shared,
};
#[cfg(feature = "interpose")]
pub use crate::process::interpose::exports as hooks;
pub use crate::process::settings::parse_scale;
pub use crate::process::state_dir::leftovers;
pub use crate::proxy::{
    AbsentRoles, AuditRole, Cleanup, Declared, ExistsRole, Handle, ListRole, SharedSlot,
    SharingRole, ShutdownRole, declare_needs, set_up_per_test, set_up_shared, start_shared,
};
pub use crate::runner::{
    AsParameter, Body, Flavor, Isolation, Options, Parameter, ShouldPanic, refuse_unreached_test,
    run,
};
pub use crate::scope::{DropOrder, TaskPanics};
pub use crate::sessions::{
    Access, Block, Building, Call, Callbacks, CloseFn, CloseKind, Creates, Declarer, EagerCall,
    ExistsFn, External, Id, Ids, InjectionTarget, Levels, Lines, Method, OwnMethod, Place, Pointer,
    QuestionFn, Receiver, Registered, Role, Shield, Stopped, Subject, Tracked, borrow, locate,
    note_unit_only_track, seeing_everything_now, start_fixture, start_global, without_lock,
};
pub use crate::sys::{Event, Keeper, Placement, Request};
pub use crate::util::duration::parse as parse_duration;
pub use crate::util::shell::quote;
