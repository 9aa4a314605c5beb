//! Starts this test binary again.

use std::env;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::sys;
use crate::util::error::Error;

/// On Linux this leads to the running binary, even when a rebuild has replaced its file.
const RUNNING_BINARY: &str = "/proc/self/exe";

/// Returns a command that works in any directory. If this process was started through its dynamic
/// loader, so is the new one.
pub(crate) fn command() -> Result<Command, Error> {
    let binary = env::current_exe()
        .map_err(|error| Error::caused_by("cannot find the test binary", error))?;
    let is_replaced = binary.to_string_lossy().ends_with(" (deleted)");
    let mut command = Command::new(if is_replaced {
        Path::new(RUNNING_BINARY)
    } else {
        &binary
    });

    let mut loader_words = sys::loader_words();
    if let Some(program) = loader_words.pop() {
        let first_dir = sys::first_working_dir().unwrap_or_default();
        command.args(loader_words).arg(first_dir.join(program));
    }
    Ok(command)
}

/// Returns the error for a second run of the binary that is stuck before our attribute.
pub(crate) fn did_not_reach_test(process: &str, limit: Duration) -> Error {
    Error::new(format_args!(
        "{process} did not reach the test within {limit:?}; another attribute around the test runs \
         there too, so if one takes a lock between processes, write `lock = \"name\"` in its place"
    ))
}
