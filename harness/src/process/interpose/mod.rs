//! Answers libc calls from the calling test's clock and environment.

#![allow(unsafe_code)]

pub(crate) mod overlay;

#[cfg(all(
    feature = "interpose",
    target_os = "linux",
    target_env = "gnu",
    target_pointer_width = "64",
    not(target_feature = "crt-static")
))]
mod define;
#[cfg(all(
    feature = "interpose",
    target_os = "linux",
    target_env = "gnu",
    target_pointer_width = "64",
    not(target_feature = "crt-static")
))]
pub mod hooks;
#[cfg(all(
    feature = "interpose",
    target_os = "linux",
    target_env = "gnu",
    target_pointer_width = "64",
    not(target_feature = "crt-static")
))]
mod monotonic;

#[cfg(all(
    feature = "interpose",
    target_os = "linux",
    target_env = "gnu",
    target_pointer_width = "64",
    not(target_feature = "crt-static")
))]
mod next;

/// Interposition needs a dynamically linked glibc on 64-bit Linux, which this target is not.
#[cfg(feature = "interpose")]
#[cfg(not(all(
    target_os = "linux",
    target_env = "gnu",
    target_pointer_width = "64",
    not(target_feature = "crt-static")
)))]
#[macro_export]
macro_rules! interpose {
    ($(monotonic)?) => {
        ::core::compile_error!(
            "`interpose!()` needs 64-bit Linux with a dynamically linked glibc; on this target, \
             give the test a process of its own with `#[session_test(isolate)]` or \
             `#[session_test(env(KEY = \"value\"))]`"
        );
    };
}

/// What `interpose!()` calls, on the targets that support it.
#[cfg(feature = "interpose")]
pub mod exports {
    #[cfg(all(
        target_os = "linux",
        target_env = "gnu",
        target_pointer_width = "64",
        not(target_feature = "crt-static")
    ))]
    pub use super::{hooks::*, monotonic::*};
}
