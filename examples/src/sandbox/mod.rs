//! A sandbox service with few slots, and a client whose connects may race each other.
//!
//! The [`Service`] listens on a socket, and a [`Remote`] speaks to it. A sandbox keeps its slot
//! until it is released: hanging up frees nothing. A [`Context`] is the client. It keeps one
//! [`Session`] going on any [`Provider`], and guards it with an epoch.

mod context;
mod error;
mod provider;
mod remote;
mod service;
mod session;
mod wire;

pub use context::Context;
pub use error::{Error, Refusal};
pub use provider::{Handle, Provider};
pub use remote::Remote;
pub use service::Service;
pub use session::Session;
pub use wire::Usage;
