//! Runs the user's code under deadlines, on threads that can be left behind.
//!
//! | File | Job |
//! |---|---|
//! | `phase` | The phases of a test's life, the kinds of work in them, and their limits |
//! | `life` | The state machine that decides who works, and what happens when time is up |
//! | `watchdog` | Applies the machine's orders to real threads |
//! | `steps` | The one routine that runs cleanup steps |
//! | `standalone` | Runs steps that are no part of a test's teardown |

mod executor;
mod life;
mod phase;
mod standalone;
mod steps;
mod thread_exit;
mod watchdog;

pub(crate) use self::executor::{DrivenRuntime, Executor};
pub(crate) use self::life::{Driver, Duty, Incident, Replaced};
pub(crate) use self::phase::{Limits, Phase, Work};
pub(crate) use self::standalone::{StepHost, run_alone, run_on, run_unowned};
pub(crate) use self::steps::{Step, StepTimer, Steps, await_creates, report_incident, run_steps};
pub(crate) use self::watchdog::{Lease, Supervised, Watchdog, is_in_body_or_step};
