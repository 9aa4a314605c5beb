//! Keeps the harness's panic hook in place, although any code may replace it.
//!
//! The hook calls the one that was there before. When other code drops it, the next test installs
//! it again.

use std::cell::{Cell, OnceCell};
use std::panic::{self, PanicHookInfo};
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use parking_lot::Mutex;

use super::panic::{Panic, note_from_hook, park_forever};

type Hook = Box<dyn Fn(&PanicHookInfo<'_>) + Send + Sync>;

/// How many copies of the hook exist, installed or kept by whoever has replaced them.
static COPIES: AtomicUsize = AtomicUsize::new(0);
/// How often the last copy has been dropped.
static LOSSES: AtomicUsize = AtomicUsize::new(0);
static STATE: Mutex<State> = Mutex::new(State {
    newest_copy: 0,
    watches: 0,
});

struct State {
    /// Its address.
    newest_copy: usize,
    watches: usize,
}

thread_local! {
    /// Set while a copy calls the hooks below it, which may include an older copy.
    static IS_IN_HOOK: Cell<bool> = const { Cell::new(false) };
    static IS_SILENT: Cell<bool> = const { Cell::new(false) };
    static MUST_NOT_UNWIND: OnceCell<Box<dyn Fn() -> bool>> = const { OnceCell::new() };
}

/// Keeps this thread's panics from being printed, for a caller that reports them in its own words.
pub(crate) fn silence_this_thread() {
    IS_SILENT.set(true);
}

/// Has this thread stop for good at a panic, before it unwinds, if `condition` holds by then.
pub(crate) fn stop_this_thread_if(condition: impl Fn() -> bool + 'static) {
    MUST_NOT_UNWIND.with(|cell| _ = cell.set(Box::new(condition)));
}

fn must_not_unwind() -> bool {
    let holds = MUST_NOT_UNWIND.try_with(|cell| cell.get().is_some_and(|condition| condition()));
    holds.unwrap_or(false)
}

/// Tells `observer` of every panic from now on.
pub(crate) fn install(observer: fn(&Panic)) {
    if COPIES.load(SeqCst) == 0 {
        let mut state = STATE.lock();
        if COPIES.load(SeqCst) == 0 {
            state.put_on_top(observer);
        }
    }
}

/// Is held by a test that must see every panic.
pub(crate) struct Watch {
    earlier_losses: usize,
}

impl Watch {
    /// Also covers a hook that has replaced ours, and keeps it without calling it.
    pub fn begin(observer: fn(&Panic)) -> Self {
        let mut state = STATE.lock();
        // To look at the hook is to take it away for a moment, when another watch could miss a panic.
        if state.watches == 0 || COPIES.load(SeqCst) == 0 {
            state.put_on_top(observer);
        }
        state.watches += 1;
        Self {
            earlier_losses: LOSSES.load(SeqCst),
        }
    }

    /// Whether panics may have gone unseen.
    pub fn was_hook_lost(&self) -> bool {
        LOSSES.load(SeqCst) != self.earlier_losses
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        STATE.lock().watches -= 1;
    }
}

impl State {
    fn put_on_top(&mut self, observer: fn(&Panic)) {
        let mut hook = panic::take_hook();
        if COPIES.load(SeqCst) == 0 || address(&hook) != self.newest_copy {
            hook = wrap(hook, observer);
            self.newest_copy = address(&hook);
        }
        panic::set_hook(hook);
    }
}

fn wrap(below: Hook, observer: fn(&Panic)) -> Hook {
    let counted = CountedCopy::new();
    Box::new(move |info| {
        let _owned_by_the_hook = &counted;
        if must_not_unwind() {
            park_forever();
        }
        let is_outermost = !IS_IN_HOOK.replace(true);
        if is_outermost {
            observer(&note_from_hook(info));
        }
        if !IS_SILENT.get() {
            below(info);
        }
        IS_IN_HOOK.set(!is_outermost);
    })
}

fn address(hook: &Hook) -> usize {
    ptr::from_ref(&**hook).addr()
}

struct CountedCopy;

impl CountedCopy {
    fn new() -> Self {
        COPIES.fetch_add(1, SeqCst);
        Self
    }
}

impl Drop for CountedCopy {
    fn drop(&mut self) {
        if COPIES.fetch_sub(1, SeqCst) == 1 {
            LOSSES.fetch_add(1, SeqCst);
        }
    }
}
