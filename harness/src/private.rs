//! What generated code and `cargo session-test` use. Both are pinned to this very version, so
//! nothing here is stable.

pub use crate::background::Job;
pub use crate::duration::parse as parse_duration;
pub use crate::glue::*;
#[cfg(feature = "interpose")]
pub use crate::interpose::exports as hooks;
pub use crate::proxy::generated::*;
pub use crate::run::{AsParameter, Body, Flavor, Options, Parameter, Returned, ShouldPanic, run};
pub use crate::state::leftovers;
