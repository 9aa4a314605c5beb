//! What one test lays over the real clock, environment and working directory.
//!
//! The hooks read this from allocators, signal handlers and dying threads, at any time after the
//! test too. So nothing that they can reach is ever freed: slots are reused under a new
//! generation, and the few bytes of each variable and intercepted clock are leaked.

// Without the hooks no overlay is ever made, and nothing reads one.
#![cfg_attr(
    not(all(feature = "interpose", target_os = "linux", target_env = "gnu")),
    allow(dead_code)
)]

use std::cell::Cell;
use std::ffi::{CStr, CString, OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};
use std::{env, io, ptr};

use parking_lot::{Mutex, MutexGuard};

use crate::sys;
use crate::timebase::Timebase;

/// Set by the `pthread_create` hook, which libtest has called before any test starts.
pub(super) static HOOKED: AtomicBool = AtomicBool::new(false);
static FREE: Mutex<Vec<&'static Slot>> = Mutex::new(Vec::new());

thread_local! {
    /// It has no destructor, so it can be read for the whole life of a thread.
    pub(super) static CURRENT: Cell<Option<Overlay>> = const { Cell::new(None) };
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Overlay {
    slot: &'static Slot,
    generation: u64,
}

#[derive(Debug, Default)]
struct Slot {
    generation: AtomicU64,
    clock: AtomicPtr<Timebase>,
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
    /// Nothing for a variable that the test removed.
    value: Option<(OsString, CString)>,
    older: Option<&'static Variable>,
}

/// Takes this thread out of the test that it may have been started in.
pub(crate) fn shed() {
    if CURRENT.take().is_some() && sys::unshare_working_dir().is_ok() {
        sys::restore_working_dir();
    }
}

impl Overlay {
    /// An empty overlay, if this binary has the hooks.
    pub fn new() -> Option<Self> {
        HOOKED.load(Relaxed).then(|| {
            let slot = FREE
                .lock()
                .pop()
                .unwrap_or_else(|| Box::leak(Box::default()));
            Self {
                slot,
                generation: slot.generation.load(Acquire),
            }
        })
    }

    /// Puts this thread, and those that it starts, under the overlay.
    pub fn enter(self) {
        // A thread that inherited the overlay shares its starter's directory, and must go on sharing it.
        if self.is_current() {
            return;
        }
        CURRENT.set(Some(self));
        let Some(mut dir) = self.lock() else { return };
        match (sys::unshare_working_dir(), &dir.chosen) {
            (Ok(()), Some(chosen)) => drop(env::set_current_dir(chosen)),
            (Ok(()), None) => {}
            (Err(error), _) => dir.denied = Some(error),
        }
    }

    /// From now on its threads see real values.
    pub fn end(self) {
        let Some(mut dir) = self.lock() else { return };
        self.slot.generation.fetch_add(1, Release);
        self.slot.clock.store(ptr::null_mut(), Release);
        self.slot.newest.store(ptr::null_mut(), Release);
        *dir = WorkingDir::default();
        FREE.lock().push(self.slot);
    }

    pub fn intercept(self, clock: &Arc<Timebase>) {
        if let Some(_writer) = self.lock().filter(|_| self.clock().is_none()) {
            self.slot
                .clock
                .store(Arc::into_raw(Arc::clone(clock)).cast_mut(), Release);
        }
    }

    /// Sets or removes a variable. Fails if the value holds a NUL.
    pub fn set(self, name: &OsStr, value: Option<&OsStr>) -> Result<(), std::ffi::NulError> {
        let value = value
            .map(|value| Ok((value.to_owned(), CString::new(value.as_encoded_bytes())?)))
            .transpose()?;
        if let Some(_writer) = self.lock() {
            let variable = Variable {
                name: name.to_owned(),
                value,
                older: self.load(&self.slot.newest),
            };
            self.slot
                .newest
                .store(Box::into_raw(Box::new(variable)), Release);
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

    /// Every change to the environment, oldest first.
    pub fn changes(self) -> Vec<(&'static OsStr, Option<&'static OsStr>)> {
        let change = |variable: &'static Variable| {
            (
                &*variable.name,
                variable.value.as_ref().map(|(value, _)| &**value),
            )
        };
        let mut changes: Vec<_> = self.variables().map(change).collect();
        changes.reverse();
        changes
    }

    #[inline]
    pub(super) fn clock(self) -> Option<&'static Timebase> {
        self.load(&self.slot.clock)
    }

    /// What the test made of the variable, if it touched it.
    #[inline]
    pub(super) fn lookup(self, name: &CStr) -> Option<Option<&'static CStr>> {
        let variable = self
            .variables()
            .find(|variable| variable.name.as_encoded_bytes() == name.to_bytes())?;
        Some(variable.value.as_ref().map(|(_, value)| &**value))
    }

    #[inline]
    pub(super) fn has_variables(self) -> bool {
        self.load(&self.slot.newest).is_some()
    }

    #[inline]
    fn variables(self) -> impl Iterator<Item = &'static Variable> {
        std::iter::successors(self.load(&self.slot.newest), |variable| variable.older)
    }

    #[inline]
    fn load<T>(self, pointer: &AtomicPtr<T>) -> Option<&'static T> {
        // SAFETY: a slot's pointers are null, or point to a leaked value that is only shared.
        let value = unsafe { pointer.load(Acquire).as_ref() };
        // Checked second, so that a value of the slot's next test is never taken for ours.
        value.filter(|_| self.is_live())
    }

    #[inline]
    fn is_live(self) -> bool {
        self.slot.generation.load(Acquire) == self.generation
    }

    fn is_current(self) -> bool {
        CURRENT.get().is_some_and(|current| {
            ptr::eq(current.slot, self.slot) && current.generation == self.generation
        })
    }

    fn lock(self) -> Option<MutexGuard<'static, WorkingDir>> {
        Some(self.slot.working_dir.lock()).filter(|_| self.is_live())
    }
}
