//! Waits, project dirs, clocks and `isolate`, in a binary without `interpose!()`.

#![cfg(target_os = "linux")]

mod clock;
mod drift;
mod inheritance;
mod isolate;
mod modules;
mod project;
mod sys;
mod waits;
mod without_hooks;

/// Returns the message with which `work` panics.
#[track_caller]
fn panic_message<T>(work: impl FnOnce() -> T) -> String {
    let payload = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work))
        .err()
        .expect("it should panic");
    match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(other) => other.downcast_ref::<&str>().unwrap().to_string(),
    }
}
