//! A terminal server: real shells on real pseudo-terminals.
//!
//! A [`Manager`] keeps the [`Terminal`]s by id. A [`Connection`] is one client's side of the
//! server, and holds the handlers.

mod connection;
mod error;
mod manager;
mod terminal;
mod unread;

pub use connection::Connection;
pub use error::Error;
pub use manager::Manager;
pub use terminal::{Size, State, Status, Terminal};
