//! The end of the process: after libtest's summary, at a `process::exit` in a test, or on a signal.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once, OnceLock, mpsc};
use std::task::Waker;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::text::{self, announce};
use crate::{background, panic, settings, sys};

/// The status with which libtest reports failed tests.
const FAILURE: i32 = 101;

/// The order in which hooks run. Within a phase, the newest runs first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Stragglers,
    Managers,
    Process,
}

/// Its error is printed, and fails the run.
type Hook = Box<dyn FnOnce() -> Result<(), String> + Send>;

struct Registry {
    running: Vec<(Arc<str>, Waker)>,
    hooks: Vec<(Phase, Hook)>,
    ending: bool,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    running: Vec::new(),
    hooks: Vec::new(),
    ending: false,
});
static TEST_ENDED: Condvar = Condvar::new();
static CUT_SHORT: AtomicBool = AtomicBool::new(false);

/// A test that must be torn down before the process may end.
pub(crate) struct Running(Arc<str>);

impl Running {
    /// Waking `stop` ends the test's body. Never returns once the process is ending.
    pub fn enrol(test: Arc<str>, stop: Waker) -> Self {
        install();
        let mut registry = REGISTRY.lock();
        if registry.ending {
            drop(registry);
            panic::park_forever();
        }
        registry.running.push((Arc::clone(&test), stop));
        Self(test)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        REGISTRY
            .lock()
            .running
            .retain(|(test, _)| !Arc::ptr_eq(test, &self.0));
        TEST_ENDED.notify_all();
    }
}

/// Whether the process began to end while tests were running.
pub(crate) fn is_cut_short() -> bool {
    CUT_SHORT.load(Ordering::SeqCst)
}

pub(crate) fn at_exit(phase: Phase, hook: impl FnOnce() -> Result<(), String> + Send + 'static) {
    install();
    REGISTRY.lock().hooks.push((phase, Box::new(hook)));
}

/// From now on SIGINT and SIGTERM tear the run down first, unless the user handles them.
pub(crate) fn guard_signals() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        // Without the guard a signal acts as SIGKILL does, which the journal and the reaper cover.
        let Ok(signals) = sys::Signals::catch() else {
            return;
        };
        background::spawn("signals", move || {
            let signal = signals.wait();
            CUT_SHORT.store(true, Ordering::SeqCst);
            let limit = settings::get()
                .ok()
                .and_then(|settings| settings.teardown_timeout(None));
            wind_up(format!("{} arrived", sys::signal_name(signal)), limit);
            sys::die_by(signal);
        });
    });
}

fn install() {
    static OWNER: OnceLock<u32> = OnceLock::new();

    extern "C" fn on_exit() {
        // A test's forked child inherits this hook, but neither the tests nor their threads.
        if OWNER.get() != Some(&std::process::id()) {
            return;
        }
        let idle = {
            let registry = REGISTRY.lock();
            registry.running.is_empty() && registry.hooks.is_empty()
        };
        let clean =
            idle || sys::Signals::arrived() || wind_up("the process was told to exit".into(), None);
        if sys::Signals::arrived() {
            // The signal's own thread ends the process, with the status that the sender expects.
            panic::park_forever();
        }
        if !clean {
            sys::exit_now(FAILURE);
        }
    }

    OWNER.get_or_init(|| {
        sys::at_exit(on_exit);
        std::process::id()
    });
}

/// Works on a new thread, as a thread in `exit` has lost its thread-locals. True if all went well.
fn wind_up(cause: String, limit: Option<Duration>) -> bool {
    let (sender, receiver) = mpsc::channel();
    background::spawn("exit", move || {
        let none_stopped = stop_tests(&cause);
        let _ = sender.send(run_hooks() && none_stopped);
    });
    receiver.recv_timeout(limit.unwrap_or(Duration::MAX)).unwrap_or_else(|_| {
        announce("teardown did not finish in time; the next run closes the external sessions that are left");
        false
    })
}

fn stop_tests(cause: &str) -> bool {
    let running = {
        let mut registry = REGISTRY.lock();
        registry.ending = true;
        registry.running.clone()
    };
    if running.is_empty() {
        return true;
    }
    CUT_SHORT.store(true, Ordering::SeqCst);
    let names = text::list(running.iter().map(|(test, _)| test), 100, running.len());
    announce(format_args!(
        "{cause}; tearing down {} still running: {names}",
        text::count(running.len(), "test")
    ));
    running.into_iter().for_each(|(_, stop)| stop.wake());
    TEST_ENDED.wait_while(&mut REGISTRY.lock(), |registry| {
        !registry.running.is_empty()
    });
    false
}

fn run_hooks() -> bool {
    // A signal during a normal exit must wait for the hooks, not find none left.
    static RUNNING: Mutex<()> = Mutex::new(());
    let _running = RUNNING.lock();
    let next = || {
        let hooks = &mut REGISTRY.lock().hooks;
        let (index, _) = hooks
            .iter()
            .enumerate()
            .rev()
            .min_by_key(|(_, (phase, _))| *phase)?;
        Some(hooks.remove(index).1)
    };
    std::iter::from_fn(next)
        .filter_map(|hook| hook().err())
        .map(announce)
        .count()
        == 0
}
