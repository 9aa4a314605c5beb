//! Gives each `tracing` and `log` event to the test whose code has made it.
//!
//! Nothing here is installed until a test takes `Logs`.
//!
//! | File | Job |
//! |---|---|
//! | `record`, `buffer` | An event, and those of a test |
//! | `destination` | Which buffer the running code logs to |
//! | `subscriber`, `spans` | `tracing`'s side |
//! | `global` | The program's own subscriber, which gets all that it would otherwise |
//! | `logger` | `log`'s side, which has only a global logger |
//! | `bridge` | The way from `tracing` to the program's own logger |

mod bridge;
mod buffer;
mod destination;
mod global;
mod logger;
mod record;
mod spans;
mod subscriber;

pub(crate) use self::buffer::{Limits, LogBuffer, Search};
pub(crate) use self::destination::{SHARED, SharedListener, set_finder};
pub(crate) use self::logger::{AllLevels, has_taken_logger, listen_to_log};
pub use self::record::LogRecord;
pub(crate) use self::spans::forget_spans_of_ended_tests;
pub(crate) use self::subscriber::{Routed, route, route_shared_thread, route_thread};
