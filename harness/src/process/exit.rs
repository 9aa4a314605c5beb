//! The end of the process: after libtest's summary, at a `process::exit` in a test, or on a signal.
//!
//! All three take the same path. The tests that are still running are stopped and torn down, and
//! then the hooks run.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once, OnceLock, mpsc};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::announce::announce;
use super::{background, settings};
use crate::sys;
use crate::util::test::{Test, TestId};
use crate::util::{panic, text};

/// The status with which libtest reports failed tests.
const FAILURE: i32 = 101;

/// The order in which hooks run. Among those of one kind, the newest runs first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum HookOrder {
    /// Cleanups that came after their test had ended. They need the managers.
    LateSteps,
    Managers,
    /// What the managers need in turn, such as the run's directory.
    Process,
}

struct Hook {
    order: HookOrder,
    /// An error is printed, and fails the run.
    run: Box<dyn FnOnce() -> Result<(), String> + Send>,
}

/// Ends a test's body as if its time were up.
pub(crate) type StopBody = Arc<dyn Fn() + Send + Sync>;

#[derive(Clone)]
struct RunningTest {
    test: Test,
    stop_body: StopBody,
}

struct Registry {
    running: Vec<RunningTest>,
    hooks: Vec<Hook>,
    is_ending: bool,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    running: Vec::new(),
    hooks: Vec::new(),
    is_ending: false,
});
static TEST_ENDED: Condvar = Condvar::new();
static IS_CUT_SHORT: AtomicBool = AtomicBool::new(false);

/// Keeps the process from ending until a test has been torn down and drops this.
pub(crate) struct ExitGuard(TestId);

impl ExitGuard {
    /// Never returns if the process is ending already, so that no further test starts.
    pub fn new(test: &Test, stop_body: StopBody) -> Self {
        install_exit_hook();
        let mut registry = REGISTRY.lock();
        if registry.is_ending {
            drop(registry);
            panic::park_forever();
        }
        registry.running.push(RunningTest {
            test: test.clone(),
            stop_body,
        });
        Self(test.id)
    }
}

impl Drop for ExitGuard {
    fn drop(&mut self) {
        REGISTRY
            .lock()
            .running
            .retain(|running| running.test.id != self.0);
        TEST_ENDED.notify_all();
    }
}

/// Whether the process began to end while tests were running.
pub(crate) fn is_cut_short() -> bool {
    IS_CUT_SHORT.load(Ordering::SeqCst)
}

pub(crate) fn at_exit(
    order: HookOrder,
    hook: impl FnOnce() -> Result<(), String> + Send + 'static,
) {
    install_exit_hook();
    let run = Box::new(hook);
    REGISTRY.lock().hooks.push(Hook { order, run });
}

/// From now on SIGINT and SIGTERM tear the run down first, unless the user handles them.
///
/// If that cannot be set up, a signal acts as SIGKILL does, which the journal and the reaper cover.
pub(crate) fn guard_signals() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        // The thread comes first, because a caught signal that nobody waits for would be ignored.
        let (sender, receiver) = mpsc::channel();
        let spawned = background::spawn("signals", move || {
            if let Ok(signals) = receiver.recv() {
                on_signal(sys::Signals::wait(signals));
            }
        });
        if spawned.is_ok()
            && let Ok(signals) = sys::Signals::catch()
        {
            let _ = sender.send(signals);
        }
    });
}

fn on_signal(signal: i32) -> ! {
    IS_CUT_SHORT.store(true, Ordering::SeqCst);
    let cause = format!("{} arrived", sys::signal_name(signal));
    let limit = settings::get()
        .ok()
        .and_then(|settings| settings.teardown_timeout(None));
    tear_down(cause, limit);
    sys::die_by(signal)
}

/// The process that installed [`on_exit`].
static OWNER: OnceLock<u32> = OnceLock::new();

fn install_exit_hook() {
    OWNER.get_or_init(|| {
        sys::at_exit(on_exit);
        std::process::id()
    });
}

extern "C" fn on_exit() {
    // A test's forked child inherits this hook, but neither the tests nor their threads.
    if OWNER.get() != Some(&std::process::id()) {
        return;
    }
    let has_work = {
        let registry = REGISTRY.lock();
        !registry.running.is_empty() || !registry.hooks.is_empty()
    };
    let mut is_clean = true;
    if has_work && !sys::Signals::arrived() {
        is_clean = tear_down("the process was told to exit".into(), None);
    }
    if sys::Signals::arrived() {
        // The signal's own thread ends the process, with the status that the sender expects.
        panic::park_forever();
    }
    if !is_clean {
        sys::exit_now(FAILURE);
    }
}

/// Stops the running tests and runs the hooks. Returns true if there was no test and no error.
///
/// The work is done on a new thread, because a thread in `exit` has lost its thread-locals.
fn tear_down(cause: String, limit: Option<Duration>) -> bool {
    let (sender, receiver) = mpsc::channel();
    let spawned = background::spawn("exit", move || {
        let stopped_tests = stop_tests(&cause);
        let hooks_succeeded = run_hooks();
        let _ = sender.send(hooks_succeeded && stopped_tests == 0);
    });
    let problem = match spawned {
        Ok(()) => match receiver.recv_timeout(limit.unwrap_or(Duration::MAX)) {
            Ok(is_clean) => return is_clean,
            Err(_) => "teardown did not finish in time".to_owned(),
        },
        Err(error) => format!("teardown did not run ({error})"),
    };
    announce(format_args!(
        "{problem}; the next run closes the external sessions that are left"
    ));
    false
}

/// Returns how many tests were running, once all of them have been torn down.
fn stop_tests(cause: &str) -> usize {
    let running = {
        let mut registry = REGISTRY.lock();
        registry.is_ending = true;
        registry.running.clone()
    };
    if running.is_empty() {
        return 0;
    }
    IS_CUT_SHORT.store(true, Ordering::SeqCst);

    let tests = text::count(running.len(), "test");
    let names = running.iter().map(|running| &running.test.name);
    let names = text::list(names, 100, running.len());
    announce(format_args!(
        "{cause}; tearing down {tests} still running: {names}"
    ));

    for test in &running {
        (test.stop_body)();
    }
    TEST_ENDED.wait_while(&mut REGISTRY.lock(), |registry| {
        !registry.running.is_empty()
    });
    running.len()
}

/// Returns true if every hook succeeded.
fn run_hooks() -> bool {
    // A signal during a normal exit must wait for the hooks, and not find that none is left.
    static RUNNING: Mutex<()> = Mutex::new(());
    let _running = RUNNING.lock();

    let mut all_succeeded = true;
    while let Some(hook) = take_next_hook() {
        if let Err(error) = (hook.run)() {
            announce(error);
            all_succeeded = false;
        }
    }
    all_succeeded
}

/// Hooks are taken one at a time, because one may add another.
fn take_next_hook() -> Option<Hook> {
    let hooks = &mut REGISTRY.lock().hooks;
    let first_order = hooks.iter().map(|hook| hook.order).min()?;
    let newest = hooks.iter().rposition(|hook| hook.order == first_order)?;
    Some(hooks.remove(newest))
}
