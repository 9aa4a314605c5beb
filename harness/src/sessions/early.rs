//! Tracked creates that have begun before the first session test of the process.
//!
//! Such a create only marks a slot of its thread with its block. That takes no lock and no atomic
//! update, so a program without session tests pays next to nothing, on any number of threads.

use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::block::Block;

const EMPTY: usize = 0;

/// Holds the address of a block. Only its thread fills it, and only that create empties it.
type Slot = &'static AtomicUsize;

/// There are as many slots as there have been threads with one at the same time.
static ALL: Mutex<Vec<Slot>> = Mutex::new(Vec::new());
static WITHOUT_THREAD: Mutex<Vec<Slot>> = Mutex::new(Vec::new());

thread_local! {
    static OF_THREAD: ThreadSlot = ThreadSlot::take();
}

struct ThreadSlot(Slot);

impl ThreadSlot {
    fn take() -> Self {
        if let Some(slot) = WITHOUT_THREAD.lock().pop() {
            return Self(slot);
        }
        let slot = Box::leak(Box::new(AtomicUsize::new(EMPTY)));
        ALL.lock().push(slot);
        Self(slot)
    }
}

impl Drop for ThreadSlot {
    fn drop(&mut self) {
        WITHOUT_THREAD.lock().push(self.0);
    }
}

/// A create that is in flight until this is dropped, which may be on another thread.
pub(super) struct EarlyCreate(Slot);

impl EarlyCreate {
    /// Returns `None` if this thread's slot is in use.
    #[inline]
    pub fn begin(block: &'static Block) -> Option<Self> {
        let slot = OF_THREAD.try_with(|slot| slot.0).ok()?;
        if slot.load(Ordering::Acquire) != EMPTY {
            return None;
        }
        slot.store(ptr::from_ref(block).addr(), Ordering::Release);
        Some(Self(slot))
    }
}

impl Drop for EarlyCreate {
    #[inline]
    fn drop(&mut self) {
        self.0.store(EMPTY, Ordering::Release);
    }
}

/// Whether a create of this block is in flight.
pub(super) fn has_any_in(block: &'static Block) -> bool {
    let address = ptr::from_ref(block).addr();
    let slots = ALL.lock();
    slots
        .iter()
        .any(|slot| slot.load(Ordering::Acquire) == address)
}
