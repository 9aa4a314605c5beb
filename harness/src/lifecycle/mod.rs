//! Finds a manager's lifecycle races, with the manager as its own model. Nothing depends on this module.
//!
//! Each *trial* builds a fresh manager, opens some sessions, and makes a *pair* of calls. Made one after the
//! other, those show what may come out. Made at once, they must come out as one of those *serial orders* did.
//! Every trial then closes all sessions, and looks whether the *laws* hold.
//!
//! Two rules keep false alarms away. A state that looks wrong is watched for a while, as a manager may
//! finish its work in the background. And an outcome is a race only if many more serial runs have not had it.
//!
//! | File | Job |
//! |---|---|
//! | `builder`, `subject` | [`Lifecycle`], and the user's closures |
//! | `launch`, `watch` | The check's own threads and runtime, and how a stuck one is noticed |
//! | `survey`, `pace` | What a fresh manager does, and so how long it is waited for |
//! | `sharing` | Whether it is fresh at all, or the one that other tests use |
//! | `pair`, `trial`, `laws` | The calls, one manager's life, and what must hold at its end |
//! | `serial`, `stepping`, `threads` | The three ways to make a pair of calls |
//! | `judge`, `checker` | What is made of a pair, and the order of all that |
//! | `finding`, `coverage` | What the user is told |

mod builder;
mod checker;
mod coverage;
mod finding;
mod judge;
mod launch;
mod laws;
mod pace;
mod pair;
mod serial;
mod sharing;
mod stepping;
mod subject;
mod survey;
mod threads;
mod trial;
mod watch;

pub use self::builder::Lifecycle;
pub use self::coverage::Coverage;
