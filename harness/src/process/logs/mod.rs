//! Gives each `tracing` and `log` event to the test whose code has made it.
//!
//! | File | Job |
//! |---|---|
//! | `record`, `buffer` | An event, and those of a test |
//! | `destination` | Which buffer the running code logs to |
//! | `subscriber` | `tracing`'s side. It leaves the global subscriber to the program |
//! | `logger` | `log`'s side, which has only a global logger |

mod buffer;
mod destination;
mod logger;
mod record;
mod subscriber;

pub(crate) use self::buffer::{Limits, LogBuffer, Search};
pub(crate) use self::destination::{SHARED, SharedListener, set_finder};
pub(crate) use self::logger::listen_to_log;
pub use self::record::LogRecord;
pub(crate) use self::subscriber::{Routed, route, route_thread};
