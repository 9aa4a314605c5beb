use std::fmt::Debug;
use std::sync::Arc;

use super::Error;

/// Where a client gets its sandboxes.
pub trait Provider: Send + Sync + 'static {
    /// Takes a slot for a new sandbox, and gives its id.
    fn create(&self) -> impl Future<Output = Result<String, Error>> + Send;
    /// Opens a lasting connection to a sandbox.
    fn attach(&self, id: &str) -> impl Future<Output = Result<Arc<dyn Handle>, Error>> + Send;
    /// Lets a sandbox take commands.
    fn activate(&self, id: &str) -> impl Future<Output = Result<(), Error>> + Send;
    /// Hands a command to a sandbox, and gives its number there, counted from 1.
    fn run(&self, id: &str, command: &str) -> impl Future<Output = Result<usize, Error>> + Send;
    /// Destroys a sandbox and frees its slot. Harmless if it is gone already.
    fn release(&self, id: &str) -> impl Future<Output = Result<(), Error>> + Send;
}

/// A lasting connection to a sandbox.
pub trait Handle: Debug + Send + Sync {
    /// Whether the other end is still there. Does not block.
    fn probe(&self) -> bool;
}
