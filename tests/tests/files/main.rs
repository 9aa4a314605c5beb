//! Waits, project dirs, clocks and `isolate`, in a binary without `interpose!()`.

#![cfg(target_os = "linux")]

mod clock;
mod isolate;
mod project;
mod sys;
mod waits;
mod without_hooks;

/// Asserts that `text` holds each of `parts`.
#[track_caller]
fn assert_says(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}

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
