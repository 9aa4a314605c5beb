//! Runs one test, from its place in the queue to its verdict.
//!
//! | File | Job |
//! |---|---|
//! | `spec` | The test as its attribute describes it |
//! | `entry` | What libtest's thread does: queue, supervise, report |
//! | `queue` | The wait for its turn, its locks and its shared things |
//! | `worker` | What the test's own threads do in each phase |
//! | `runtime` | The test's tokio runtime |
//! | `body` | Set-up and body, which is the first phase |
//! | `verdict`, `rerun` | Whether the test passed, and its report |
//! | `isolate/` | A test in a process of its own |

mod body;
mod entry;
mod isolate;
mod queue;
mod rerun;
mod runtime;
mod spec;
mod verdict;
mod worker;

pub use self::body::Body;
pub use self::entry::{refuse_unreached_test, run};
pub use self::spec::{AsParameter, Flavor, Isolation, Options, Parameter, ShouldPanic};
