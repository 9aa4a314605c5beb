//! Keeps the harness's panic hook in place, although any code may replace it.
//!
//! The hook calls the one that was there before. `set_hook` drops the hook that it replaces, and that
//! drop puts a new copy around the newcomer. `take_hook` gives no such sign. So a hook that keeps ours
//! without calling it is covered only when [`put_on_top`] is next called.

use std::cell::{Cell, OnceCell, RefCell};
use std::panic::{self, PanicHookInfo};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{ptr, thread};

use parking_lot::ReentrantMutex;

use super::panic::{Panic, park_forever};

type Hook = Box<dyn Fn(&PanicHookInfo<'_>) + Send + Sync>;

/// A function that sees a panic before that is printed. It returns what is to be done afterwards.
pub(crate) type Observer = fn(&mut Panic) -> Option<Arc<dyn Fn() + Send + Sync>>;

static IS_INSTALLED: AtomicBool = AtomicBool::new(false);
/// The copies of the hook that exist, installed or kept by whoever has replaced them. Its lock is
/// reentrant, because setting a hook may drop a copy.
static COPIES: ReentrantMutex<RefCell<Vec<Listed>>> = ReentrantMutex::new(RefCell::new(Vec::new()));

struct Listed {
    number: u64,
    address: usize,
}

/// A copy of the hook owns this. Its drop installs another copy.
struct Successor {
    /// That of the copy.
    number: u64,
    observer: Observer,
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
pub(crate) fn install(observer: Observer) {
    if IS_INSTALLED.load(Ordering::SeqCst) {
        return;
    }
    let _copies = COPIES.lock();
    if !IS_INSTALLED.load(Ordering::SeqCst) {
        put_on_top(observer);
        IS_INSTALLED.store(true, Ordering::SeqCst);
    }
}

/// Makes sure that the hook which std calls is ours.
///
/// To look at the hook is to take it away for a moment, and a panic in that moment goes unseen.
pub(crate) fn put_on_top(observer: Observer) {
    let copies = COPIES.lock();
    let mut hook = panic::take_hook();
    let mut listed = copies.borrow_mut();
    if listed.iter().all(|copy| copy.address != address(&hook)) {
        let number = listed.last().map_or(0, |newest| newest.number + 1);
        hook = wrap(hook, Successor { number, observer });
        let address = address(&hook);
        listed.push(Listed { number, address });
    }
    drop(listed);
    panic::set_hook(hook);
}

fn wrap(below: Hook, successor: Successor) -> Hook {
    Box::new(move |info| {
        let owned_by_the_hook = &successor;
        if must_not_unwind() {
            park_forever();
        }
        let is_outermost = !IS_IN_HOOK.replace(true);
        let mut afterwards = None;
        if is_outermost {
            let mut panic = Panic::of_hook(info);
            afterwards = (owned_by_the_hook.observer)(&mut panic);
            panic.keep_for_catcher();
        }
        if !IS_SILENT.get() {
            below(info);
        }
        if let Some(afterwards) = afterwards {
            afterwards();
        }
        IS_IN_HOOK.set(!is_outermost);
    })
}

fn address(hook: &Hook) -> usize {
    ptr::from_ref(&**hook).addr()
}

impl Drop for Successor {
    fn drop(&mut self) {
        let Self { number, observer } = *self;
        COPIES
            .lock()
            .borrow_mut()
            .retain(|copy| copy.number != number);
        if thread::panicking() {
            // std lets no panicking thread touch the hook.
            let _ = thread::Builder::new().spawn(move || put_on_top(observer));
        } else {
            put_on_top(observer);
        }
    }
}
