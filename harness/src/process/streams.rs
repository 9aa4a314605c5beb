//! Finds out whether a thread that was left behind has taken a standard stream with it.

use std::io;
use std::sync::mpsc;
use std::time::Duration;

use super::background;

pub(crate) fn is_stdout_stuck(limit: Duration) -> bool {
    is_stuck(|| drop(io::stdout().lock()), limit)
}

pub(crate) fn is_stderr_stuck(limit: Duration) -> bool {
    is_stuck(|| drop(io::stderr().lock()), limit)
}

fn is_stuck(take_the_lock: fn(), limit: Duration) -> bool {
    let (answer, is_free) = mpsc::sync_channel(1);
    let spawned = background::spawn("probe", move || {
        take_the_lock();
        let _ = answer.send(true);
    });
    spawned.is_ok() && is_free.recv_timeout(limit).is_err()
}
