//! Turning SIGINT and SIGTERM into an error, so that children are stopped as the error returns.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::error::{Error, Result};

/// A SIGINT this soon after an interruption is the same one, arriving by another route. `timeout`,
/// for one, signals its child and then the whole group.
const SAME_INTERRUPTION: Duration = Duration::from_millis(100);

/// The signal that asked this process to stop, or 0.
static STOP_SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
/// Whether SIGINT has arrived since [`SecondCtrlC`] last looked.
static NEW_SIGINT: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub fn catch_signals() -> io::Result<()> {
    signal_hook::flag::register(SIGINT, Arc::clone(&NEW_SIGINT))?;
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_usize(signal, Arc::clone(&STOP_SIGNAL), signal as usize)?;
    }
    #[cfg(windows)]
    signal_hook::flag::register_usize(
        signal_hook::consts::SIGBREAK,
        Arc::clone(&STOP_SIGNAL),
        SIGTERM as usize,
    )?;
    Ok(())
}

/// Returns [`Error::Interrupted`] if a signal has been caught.
pub fn check() -> Result<()> {
    match STOP_SIGNAL.load(Ordering::SeqCst) as u8 {
        0 => Ok(()),
        signal => Err(Error::Interrupted { signal }),
    }
}

/// Records a Ctrl-C that the terminal sent to a child instead of this process.
#[cfg(unix)]
pub fn record_ctrl_c() {
    STOP_SIGNAL.store(SIGINT as usize, Ordering::SeqCst);
}

/// Watches for a Ctrl-C that follows an interruption.
///
/// SIGTERM never counts. It comes from programs, which repeat it freely and insist with SIGKILL.
#[derive(Debug, Default)]
pub struct SecondCtrlC {
    interrupted_at: Option<Instant>,
    /// Whether the first interruption's own signals have all been discarded.
    is_listening: bool,
    has_arrived: bool,
}

impl SecondCtrlC {
    /// Returns whether it has arrived. Call this often, because the calls time the signals.
    pub fn poll(&mut self) -> bool {
        if check().is_ok() {
            return false;
        }
        let interrupted_at = *self.interrupted_at.get_or_insert_with(Instant::now);
        let is_first_over = interrupted_at.elapsed() >= SAME_INTERRUPTION;
        let has_new_sigint = NEW_SIGINT.swap(false, Ordering::SeqCst);
        if has_new_sigint && self.is_listening {
            self.has_arrived = true;
        }
        self.is_listening = is_first_over;
        self.has_arrived
    }
}
