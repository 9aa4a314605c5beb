//! Every shape of manager and signature that `#[session_proxy]` takes, under the strictest lints.

#![warn(
    clippy::pedantic,
    clippy::nursery,
    unused,
    unused_qualifications,
    unused_results,
    elided_lifetimes_in_paths
)]
#![forbid(unsafe_code)]

mod awkward;
mod futures;
mod ids;
mod registry;
mod signatures;
mod traits;
