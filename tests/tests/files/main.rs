//! Waits, project dirs, clocks and `isolate`, in a binary without `interpose!()`.

#![cfg(target_os = "linux")]

mod clock;
mod isolate;
mod project;
mod sys;
mod waits;
mod without_hooks;

/// The message with which `work` panics.
#[track_caller]
fn panic_message<T>(work: impl FnOnce() -> T) -> String {
    let payload = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work))
        .err()
        .expect("it should panic");
    payload.downcast().map_or_else(
        |other| other.downcast_ref::<&str>().unwrap().to_string(),
        |message| *message,
    )
}
