//! Finds out whether a thread that was left behind has taken a standard stream with it.

use std::io;
use std::time::Duration;

use super::background;
use crate::util::answer::Answer;

pub(crate) fn is_stdout_stuck(limit: Duration) -> bool {
    is_stuck(|| drop(io::stdout().lock()), limit)
}

pub(crate) fn is_stderr_stuck(limit: Duration) -> bool {
    is_stuck(|| drop(io::stderr().lock()), limit)
}

fn is_stuck(take_the_lock: fn(), limit: Duration) -> bool {
    let is_free = Answer::default();
    let answer = is_free.clone();
    let spawned = background::spawn("probe", move || {
        take_the_lock();
        answer.give(true);
    });
    spawned.is_ok() && is_free.wait(limit).is_none()
}
