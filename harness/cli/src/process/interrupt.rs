//! Turning SIGINT and SIGTERM into an error, so that children are stopped as the error returns.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::error::{Error, Result};

/// The signal that asked this process to stop, or 0.
static STOP_SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

pub fn catch_signals() -> io::Result<()> {
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_usize(signal, Arc::clone(&STOP_SIGNAL), signal as usize)?;
    }
    Ok(())
}

/// Returns [`Error::Interrupted`] if a signal has been caught.
pub fn check() -> Result<()> {
    match STOP_SIGNAL.load(Ordering::SeqCst) as u8 {
        0 => Ok(()),
        signal => Err(Error::Interrupted { signal }),
    }
}
