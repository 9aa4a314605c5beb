//! The end of the process: after libtest's summary, at a `process::exit` in a test, or on a signal.
//!
//! All three take the same path. The tests that are still running are stopped and torn down, and
//! then the hooks run.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

use super::announce::announce;
use super::{background, running, settings};
use crate::sys;
use crate::util::error::Error;
use crate::util::real_time;
use crate::util::{panic, text};
use once_cell::sync::OnceCell;
use std::sync::mpsc;

/// The status with which libtest reports failed tests.
pub(crate) const FAILURE: i32 = 101;
/// One interruption may arrive by two routes, such as from the terminal and from a wrapper that
/// passes it on. Signals this close together are one.
const SAME_INTERRUPTION: Duration = Duration::from_millis(100);
/// How long the teardown at exit waits for the system to have a thread for it.
const THREAD_WAIT: Duration = Duration::from_secs(5);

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

static HOOKS: Mutex<Vec<Hook>> = Mutex::new(Vec::new());
static ERRORS: Mutex<Vec<String>> = Mutex::new(Vec::new());
static IS_CUT_SHORT: AtomicBool = AtomicBool::new(false);

/// Set while an isolated test runs. Its parent fails it for any exit, and names the status.
static KEEPS_STATUS: AtomicBool = AtomicBool::new(false);

/// Whether the process began to end while tests were running.
pub(crate) fn is_cut_short() -> bool {
    IS_CUT_SHORT.load(Ordering::SeqCst)
}

/// Says whether a call of `exit` ends the process with its own status, although that fails the run.
pub(crate) fn keep_status(keeps: bool) {
    KEEPS_STATUS.store(keeps, Ordering::SeqCst);
}

pub(crate) fn at_exit(
    order: HookOrder,
    hook: impl FnOnce() -> Result<(), String> + Send + 'static,
) {
    install_exit_hook();
    let run = Box::new(hook);
    HOOKS.lock().push(Hook { order, run });
}

/// Returns the errors of the hooks that have run so far.
pub(crate) fn errors() -> Vec<String> {
    ERRORS.lock().clone()
}

/// From now on SIGINT and SIGTERM tear the run down first, unless the user handles them.
///
/// If that cannot be set up, a signal acts as SIGKILL does, which the journal and the keepers cover.
pub(crate) fn guard_signals() {
    static INSTALLED: OnceCell<()> = OnceCell::new();
    let _ = INSTALLED.get_or_try_init(|| {
        // The thread comes first, because a caught signal that nobody waits for would be ignored.
        let waiter = background::spawn("signals", || on_signal(sys::Signals::wait()))?;
        sys::Signals::catch(waiter);
        Ok::<_, Error>(())
    });
}

fn on_signal(signal: i32) -> ! {
    IS_CUT_SHORT.store(true, Ordering::SeqCst);
    running::close();
    thread::sleep(SAME_INTERRUPTION);
    sys::Signals::take_the_next_as_urgent();

    let cause = format!("{} arrived", sys::signal_name(signal));
    let limit = settings::get()
        .ok()
        .and_then(|settings| settings.teardown_timeout(None));
    tear_down(cause, limit);
    sys::die_by(signal)
}

/// The process that installed [`on_exit`].
static OWNER: OnceLock<u32> = OnceLock::new();

/// From now on an exit tears the running tests down, and runs the hooks.
pub(crate) fn install_exit_hook() {
    OWNER.get_or_init(|| {
        sys::at_exit(on_exit);
        std::process::id()
    });
}

/// Whether this process is a copy that a test has forked. It has neither the tests nor their threads,
/// and a lock that one of those held at the time stays locked.
pub(crate) fn is_forked_copy() -> bool {
    OWNER
        .get()
        .is_some_and(|owner| *owner != std::process::id())
}

extern "C" fn on_exit() {
    if is_forked_copy() {
        return;
    }
    let has_work = !running::is_empty() || !HOOKS.lock().is_empty();
    let mut is_clean = true;
    if has_work && !sys::Signals::arrived() {
        is_clean = tear_down("the process was told to exit".into(), None);
    }
    if sys::Signals::arrived() {
        // The signal's own thread ends the process, with the status that the sender expects.
        panic::park_forever();
    }
    if !is_clean && !KEEPS_STATUS.load(Ordering::SeqCst) {
        sys::exit_now(FAILURE);
    }
}

/// Stops the running tests and runs the hooks. Returns true if there was no test and no error.
///
/// The work is done on a new thread, because a thread in `exit` has lost its thread-locals.
fn tear_down(cause: String, limit: Option<Duration>) -> bool {
    let (answer, is_clean) = mpsc::sync_channel(1);
    let work = move || {
        let outcome = panic::catch(|| {
            let stopped_tests = stop_tests(&cause);
            run_hooks() && stopped_tests == 0
        });
        let _ = answer.send(outcome.unwrap_or(false));
    };
    let started = real_time::now();
    let mut spawned = background::spawn_uncaptured("exit", work.clone());
    while spawned.is_err() && real_time::since(started) < THREAD_WAIT {
        thread::sleep(Duration::from_millis(10));
        spawned = background::spawn_uncaptured("exit", work.clone());
    }

    let problem = match spawned {
        Ok(()) => match is_clean.recv_timeout(limit.unwrap_or(Duration::MAX)) {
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
    let running = running::close();
    if running.is_empty() {
        return 0;
    }
    IS_CUT_SHORT.store(true, Ordering::SeqCst);

    let tests = text::count(running.len(), "test");
    let names = running.iter().map(|(name, _)| name);
    let names = text::list(names, 100, running.len());
    announce(format_args!(
        "{cause}; tearing down {tests} still running: {names}"
    ));

    for (_, stop_body) in &running {
        if let Some(stop_body) = stop_body {
            stop_body();
        }
    }
    running::await_teardowns();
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
            announce(&error);
            ERRORS.lock().push(error);
            all_succeeded = false;
        }
    }
    all_succeeded
}

/// Hooks are taken one at a time, because one may add another.
fn take_next_hook() -> Option<Hook> {
    let hooks = &mut *HOOKS.lock();
    let first_order = hooks.iter().map(|hook| hook.order).min()?;
    let newest = hooks.iter().rposition(|hook| hook.order == first_order)?;
    Some(hooks.remove(newest))
}
