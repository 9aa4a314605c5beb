//! The `wait_*` functions.

#![cfg(target_os = "linux")]

mod conditions;
mod errors;
mod events;
mod json;
mod lines;
mod messages;
mod never;
mod paused;
mod prompts;

use std::pin::Pin;
use std::task::{Context, Waker};
use std::time::Duration;

/// For a wait that is meant to time out.
const BRIEF: Duration = Duration::from_millis(30);
/// For a wait that is meant to succeed, however busy the machine is.
const AMPLE: Duration = Duration::from_secs(40);

/// Has the wait look once and find nothing, so that what the test does next comes after that.
#[track_caller]
fn begun<W: Future + Unpin>(mut wait: W) -> W {
    assert!(
        Pin::new(&mut wait)
            .poll(&mut Context::from_waker(Waker::noop()))
            .is_pending(),
        "the wait ended early"
    );
    wait
}
