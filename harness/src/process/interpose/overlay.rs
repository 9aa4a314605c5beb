//! What one test lays over the real clock, environment and working directory.
//!
//! The hooks read this from allocators, signal handlers and dying threads, at any time after the
//! test too. So nothing that they can reach is ever freed: an overlay's storage is reused under
//! a new generation, and the few bytes of each variable and intercepted clock are kept for good.

// Without the hooks no overlay is ever made, and nothing reads one.
#![cfg_attr(
    not(all(feature = "interpose", target_os = "linux", target_env = "gnu")),
    allow(dead_code)
)]

use std::cell::Cell;
use std::ffi::{CStr, CString, NulError, OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};
use std::time::Duration;
use std::{env, io, ptr};

use parking_lot::{Mutex, MutexGuard};

use crate::sys;
use crate::util::timebase::Timebase;

/// tokio adds up the time that it sees pass in 64 bits of nanoseconds, which hold 584 years.
const LONGEST_LEAD: Duration = Duration::from_secs(500 * 366 * 24 * 3600);

/// Set by the `pthread_create` hook, which libtest has called before any test starts.
pub(super) static HOOKED: AtomicBool = AtomicBool::new(false);
/// Set once any test has intercepted the wall clock.
pub(super) static HAS_INTERCEPTED: AtomicBool = AtomicBool::new(false);
/// Set before `main` by `interpose!(monotonic)`.
pub(crate) static IS_MONOTONIC_HOOKED: AtomicBool = AtomicBool::new(false);

/// Set in a process that runs one test, where a change of directory is for every thread.
static HAS_ONE_WORKING_DIR: AtomicBool = AtomicBool::new(false);

static FREE: Mutex<Vec<&'static Storage>> = Mutex::new(Vec::new());
// These are never read. They keep what is never freed reachable, or a leak checker would fail
// the run.
static KEPT_CLOCKS: Mutex<Vec<Arc<Timebase>>> = Mutex::new(Vec::new());
static KEPT_VARIABLES: Mutex<Vec<&'static Variable>> = Mutex::new(Vec::new());

thread_local! {
    /// It has no destructor, so it can be read for the whole life of a thread.
    pub(super) static CURRENT: Cell<Option<Overlay>> = const { Cell::new(None) };
    /// The overlay whose wall clock this thread has borrowed, in place of that of `CURRENT`.
    pub(super) static LENT_CLOCK: Cell<Option<Overlay>> = const { Cell::new(None) };
}

/// Gives the thread its own wall clock back, when it is dropped.
pub(crate) struct LentClock(Option<Overlay>);

impl Drop for LentClock {
    fn drop(&mut self) {
        LENT_CLOCK.set(self.0);
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Overlay {
    storage: &'static Storage,
    generation: u64,
}

#[derive(Debug, Default)]
struct Storage {
    generation: AtomicU64,
    clock: AtomicPtr<Timebase>,
    is_monotonic_intercepted: AtomicBool,
    /// How far the monotonic clock is ahead, in nanoseconds.
    monotonic_lead: AtomicU64,
    newest: AtomicPtr<Variable>,
    /// Serialises writers. The hooks never take it.
    working_dir: Mutex<WorkingDir>,
}

#[derive(Debug, Default)]
struct WorkingDir {
    chosen: Option<PathBuf>,
    denied: Option<io::Error>,
}

struct Variable {
    name: OsString,
    /// `None` for a variable that the test removed.
    value: Option<Value>,
    older: Option<&'static Variable>,
}

/// A variable's value, for `Command` and for C.
struct Value {
    os: OsString,
    c: CString,
}

pub(crate) fn keep_one_working_dir() {
    HAS_ONE_WORKING_DIR.store(true, Relaxed);
}

/// Takes this thread out of the test that it may have been started in.
pub(crate) fn leave() {
    if CURRENT.take().is_some()
        && !HAS_ONE_WORKING_DIR.load(Relaxed)
        && sys::unshare_working_dir().is_ok()
    {
        sys::restore_working_dir();
    }
}

impl Overlay {
    /// Returns an empty overlay, or `None` if this binary lacks the hooks.
    pub fn new() -> Option<Self> {
        if !HOOKED.load(Relaxed) {
            return None;
        }
        let free = FREE.lock().pop();
        let storage = free.unwrap_or_else(|| Box::leak(Box::default()));
        let generation = storage.generation.load(Acquire);
        Some(Self {
            storage,
            generation,
        })
    }

    /// Puts this thread, and those that it starts, under the overlay.
    pub fn enter(self) {
        // A thread that inherited the overlay shares its starter's directory, and must go on
        // sharing it.
        if self.is_current() {
            return;
        }
        CURRENT.set(Some(self));
        if HAS_ONE_WORKING_DIR.load(Relaxed) {
            return;
        }
        let Some(mut dir) = self.lock() else { return };
        if let Err(error) = sys::unshare_working_dir() {
            dir.denied = Some(error);
        } else if let Some(chosen) = &dir.chosen {
            let _ = env::set_current_dir(chosen);
        }
    }

    /// Has this thread read the overlay's wall clock for a while, and nothing else of it.
    pub fn lend_clock(self) -> LentClock {
        LentClock(LENT_CLOCK.replace(Some(self)))
    }

    /// From now on its threads see real values.
    pub fn end(self) {
        let Some(mut dir) = self.lock() else { return };
        self.storage.generation.fetch_add(1, Release);
        self.storage.clock.store(ptr::null_mut(), Release);
        self.storage.newest.store(ptr::null_mut(), Release);
        self.storage.is_monotonic_intercepted.store(false, Release);
        self.storage.monotonic_lead.store(0, Release);
        *dir = WorkingDir::default();
        FREE.lock().push(self.storage);
    }

    pub fn intercept(self, clock: &Arc<Timebase>) {
        let Some(_writer) = self.lock() else { return };
        if self.clock().is_none() {
            HAS_INTERCEPTED.store(true, Relaxed);
            KEPT_CLOCKS.lock().push(Arc::clone(clock));
            let kept = Arc::as_ptr(clock);
            self.storage.clock.store(kept.cast_mut(), Release);
        }
    }

    pub fn intercept_monotonic(self) {
        if let Some(_writer) = self.lock() {
            self.storage.is_monotonic_intercepted.store(true, Release);
        }
    }

    pub fn intercepts_monotonic(self) -> bool {
        self.storage.is_monotonic_intercepted.load(Acquire) && self.is_live()
    }

    /// Returns false, and changes nothing, if the lead would be more than [`LONGEST_LEAD`].
    pub fn advance_monotonic(self, by: Duration) -> bool {
        let Some(_writer) = self.lock() else {
            return true;
        };
        let lead = Duration::from_nanos(self.monotonic_lead()).saturating_add(by);
        if lead > LONGEST_LEAD {
            return false;
        }
        self.storage
            .monotonic_lead
            .store(lead.as_nanos() as u64, Release);
        true
    }

    #[inline]
    pub(super) fn monotonic_lead(self) -> u64 {
        let lead = self.storage.monotonic_lead.load(Acquire);
        if self.is_live() { lead } else { 0 }
    }

    /// Sets or removes a variable. It fails if the value holds a NUL.
    pub fn set(self, name: &OsStr, value: Option<&OsStr>) -> Result<(), NulError> {
        let value = match value {
            Some(value) => Some(Value {
                os: value.to_owned(),
                c: CString::new(value.as_encoded_bytes())?,
            }),
            None => None,
        };
        if let Some(_writer) = self.lock() {
            let variable = Variable {
                name: name.to_owned(),
                value,
                older: self.load(&self.storage.newest),
            };
            let kept: &'static Variable = Box::leak(Box::new(variable));
            KEPT_VARIABLES.lock().push(kept);
            let kept = ptr::from_ref(kept);
            self.storage.newest.store(kept.cast_mut(), Release);
        }
        Ok(())
    }

    pub fn set_working_dir(self, path: &Path) -> io::Result<()> {
        // From any other thread, `chdir` would move the whole process or another test.
        let Some(mut dir) = self.lock().filter(|_| self.is_current()) else {
            return Err(io::Error::other(
                "only a running test's own threads can set its working directory",
            ));
        };
        if let Some(denied) = &dir.denied {
            let message = format!(
                "this system denies threads a working directory of their own (unshare: {denied}); \
                 use `#[session_test(isolate)]`"
            );
            return Err(io::Error::new(denied.kind(), message));
        }
        env::set_current_dir(path)?;
        dir.chosen = env::current_dir().ok();
        Ok(())
    }

    /// Makes the command's environment that of this overlay.
    pub fn apply_to(self, command: &mut Command) {
        let newest_first: Vec<_> = self.variables().collect();
        for variable in newest_first.into_iter().rev() {
            match &variable.value {
                Some(value) => command.env(&variable.name, &value.os),
                None => command.env_remove(&variable.name),
            };
        }
    }

    #[inline]
    pub(super) fn clock(self) -> Option<&'static Timebase> {
        self.load(&self.storage.clock)
    }

    /// Returns `None` if the test has not touched the variable, and `Some(None)` if it removed it.
    #[inline]
    pub(super) fn lookup(self, name: &CStr) -> Option<Option<&'static CStr>> {
        let variable = self
            .variables()
            .find(|variable| variable.name.as_encoded_bytes() == name.to_bytes())?;
        Some(variable.value.as_ref().map(|value| value.c.as_c_str()))
    }

    #[inline]
    pub(super) fn has_variables(self) -> bool {
        self.load(&self.storage.newest).is_some()
    }

    #[inline]
    fn variables(self) -> impl Iterator<Item = &'static Variable> {
        std::iter::successors(self.load(&self.storage.newest), |variable| variable.older)
    }

    #[inline]
    fn load<T>(self, pointer: &AtomicPtr<T>) -> Option<&'static T> {
        // SAFETY: a storage's pointers are null, or point to a leaked value that is only shared.
        let value = unsafe { pointer.load(Acquire).as_ref() };
        // Checked second, so that a value of the storage's next test is never taken for ours.
        value.filter(|_| self.is_live())
    }

    #[inline]
    fn is_live(self) -> bool {
        self.storage.generation.load(Acquire) == self.generation
    }

    fn is_current(self) -> bool {
        CURRENT.get().is_some_and(|current| {
            ptr::eq(current.storage, self.storage) && current.generation == self.generation
        })
    }

    /// Takes the writers' lock. Returns `None` if the overlay's test has ended.
    fn lock(self) -> Option<MutexGuard<'static, WorkingDir>> {
        let guard = self.storage.working_dir.lock();
        if self.is_live() { Some(guard) } else { None }
    }
}
