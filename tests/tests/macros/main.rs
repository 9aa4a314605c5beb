//! `#[session_test]` among other attributes and tools, and the compile errors of both attributes.

#![warn(clippy::pedantic, clippy::nursery)]

mod like_tokio;
mod package;
mod rerun;
#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
mod sanitizers;
mod stacking;
mod unit_only;

#[test]
#[cfg_attr(
    not(snapshot_toolchain),
    ignore = "the compiler's messages are those of Rust 1.95"
)]
fn bad_use_is_a_clear_compile_error() {
    trybuild::TestCases::new().compile_fail("ui/*.rs");
}
