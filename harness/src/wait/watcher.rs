//! One inotify instance for all waits, since a user may have only 128.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::ErrorKind::{Interrupted, NotADirectory, NotFound};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Waker;

use parking_lot::Mutex;

use crate::background;
use crate::sys::{Change, Inotify};

/// For each watch, its listeners by subscription. Watches are added and removed under this lock,
/// since the kernel gives all who watch one inode the same watch.
static LISTENERS: Mutex<Listeners> = Mutex::new(BTreeMap::new());

type Listeners = BTreeMap<i32, BTreeMap<u64, Listener>>;

struct Listener {
    /// The one entry of a directory that matters, if only one does. Such a listener is woken once.
    name: Option<OsString>,
    waker: Waker,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Following {
    /// Through the watches that were in place already.
    Still,
    /// Through at least one watch to which it was not listening.
    Anew,
    /// Not at all, so the caller must poll.
    Not,
}

/// One wait's watches.
#[derive(Debug)]
pub(super) struct Subscription {
    id: u64,
    watches: Vec<i32>,
}

impl Subscription {
    /// Watches the path if it exists, and the nearest existing directory above it.
    pub fn follow(&mut self, path: &Path, waker: &Waker) -> Following {
        let Some(inotify) = inotify() else {
            return Following::Not;
        };
        let mut listeners = LISTENERS.lock();
        let (mut watches, mut is_new, mut refused) = (Vec::new(), false, false);
        let mut listen =
            |place: &Path, name: Option<OsString>| match inotify.watch(place, name.is_none()) {
                Ok(watch) => {
                    let listener = Listener {
                        name,
                        waker: waker.clone(),
                    };
                    is_new |= listeners
                        .entry(watch)
                        .or_default()
                        .insert(self.id, listener)
                        .is_none();
                    watches.push(watch);
                    true
                }
                Err(error) => {
                    refused |= !matches!(error.kind(), NotFound | NotADirectory);
                    refused
                }
            };
        path.ancestors()
            .zip(path.ancestors().skip(1))
            .any(|(entry, dir)| listen(dir, entry.file_name().map(Into::into)));
        listen(path, None);

        let stale = std::mem::replace(&mut self.watches, watches);
        let _dropped_after_the_lock = self.leave(
            &mut listeners,
            stale
                .into_iter()
                .filter(|watch| !self.watches.contains(watch)),
        );
        drop(listeners);
        match (refused, is_new) {
            (true, _) => Following::Not,
            (false, true) => Following::Anew,
            (false, false) => Following::Still,
        }
    }

    fn leave(&self, all: &mut Listeners, watches: impl Iterator<Item = i32>) -> Vec<Listener> {
        let leave = |watch| {
            let listener = all.get_mut(&watch)?.remove(&self.id)?;
            retire_if_idle(all, watch);
            Some(listener)
        };
        watches.filter_map(leave).collect()
    }
}

impl Default for Subscription {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT.fetch_add(1, Ordering::Relaxed),
            watches: Vec::new(),
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        if !self.watches.is_empty() {
            let _dropped_after_the_lock =
                self.leave(&mut LISTENERS.lock(), self.watches.iter().copied());
        }
    }
}

/// No watch is left for later, as exiting with a live one costs milliseconds.
fn retire_if_idle(all: &mut Listeners, watch: i32) {
    if all.get(&watch).is_some_and(BTreeMap::is_empty) {
        all.remove(&watch);
        inotify().inspect(|inotify| inotify.unwatch(watch));
    }
}

/// Started on first use. Nothing if the system refuses.
fn inotify() -> Option<&'static Inotify> {
    static INOTIFY: OnceLock<Option<Inotify>> = OnceLock::new();
    INOTIFY
        .get_or_init(|| {
            Inotify::new()
                .ok()
                .inspect(|_| background::spawn("watcher", dispatch))
        })
        .as_ref()
}

fn dispatch() {
    let Some(inotify) = inotify() else { return };
    let (mut buffer, mut wakers, mut left) = (vec![0; 16 * 1024], Vec::new(), Vec::new());
    loop {
        let changes = match inotify.read(&mut buffer) {
            Ok(changes) => changes,
            Err(error) if error.kind() == Interrupted => continue,
            // The waits' own timers take over.
            Err(_) => return,
        };
        let mut all = LISTENERS.lock();
        for change in changes {
            let (watches, changed) = match change {
                Change::At { watch, name } => {
                    (watch..=watch, Some(name).filter(|name| !name.is_empty()))
                }
                Change::Unknown => (i32::MIN..=i32::MAX, None),
            };
            for (watch, listeners) in all.range_mut(watches) {
                listeners.retain(|_, Listener { name, waker }| {
                    let cares = name
                        .as_deref()
                        .zip(changed)
                        .is_none_or(|(name, changed)| name == changed);
                    wakers.extend(cares.then(|| waker.clone()));
                    !cares || name.is_none()
                });
                left.extend(listeners.is_empty().then_some(*watch));
            }
        }
        drop(all);
        wakers.drain(..).for_each(Waker::wake);
        if !left.is_empty() {
            // Removing a watch would add a fifth to the waiter's time, and it is often woken on this core.
            std::thread::yield_now();
            left.drain(..)
                .for_each(|watch| retire_if_idle(&mut LISTENERS.lock(), watch));
        }
    }
}
