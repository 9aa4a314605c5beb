//! The one list of the tests that this process is running.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::util::panic;
use crate::util::test::{Test, TestId};

/// How many ended tests can still be named in a neighbour's report.
const REMEMBERED: usize = 256;

/// Ends a test's body as if its time were up.
pub(crate) type StopBody = Arc<dyn Fn() + Send + Sync>;

/// A test's scope, whose type belongs to a higher layer.
pub(crate) type AnyScope = Arc<dyn Any + Send + Sync>;

static LIST: Mutex<List> = Mutex::new(List {
    entries: Vec::new(),
    ended: VecDeque::new(),
    next_ticket: 0,
    exclusive_turns: 0,
    is_closed: false,
});
static CHANGED: Condvar = Condvar::new();
static STARTED: AtomicUsize = AtomicUsize::new(0);

struct List {
    /// Sorted by id.
    entries: Vec<Entry>,
    /// Oldest first.
    ended: VecDeque<Test>,
    next_ticket: u64,
    /// How many entries have an exclusive turn. While none has, no test looks at the others.
    exclusive_turns: usize,
    /// Set when the process is ending.
    is_closed: bool,
}

struct Entry {
    test: Test,
    /// `None` for a test whose body runs in another process.
    turn: Option<Turn>,
    /// `None` while the test queues or its shared managers start, when it owns nothing yet.
    stop_body: Option<StopBody>,
    /// Set from the start of the body to the end of teardown, if they run in this process.
    scope: Option<AnyScope>,
}

#[derive(Clone, Copy)]
struct Turn {
    ticket: u64,
    is_exclusive: bool,
}

/// A test's entry in the list. While it lasts, an end of the process fails the run, and waits for
/// the test's teardown.
pub(crate) struct RunningTest(TestId);

impl RunningTest {
    /// Never returns if the process is ending already, so that no further test starts.
    pub fn new(test: &Test) -> Self {
        STARTED.fetch_add(1, Ordering::SeqCst);
        let entry = Entry {
            test: test.clone(),
            turn: None,
            stop_body: None,
            scope: None,
        };
        unless_closed(|list| {
            let position = list.position_of(test.id);
            list.entries.insert(position, entry);
        });
        Self(test.id)
    }

    /// Goes to the back of the line of all tests. An exclusive one runs while no other does.
    pub fn join_line(&self, is_exclusive: bool) {
        let mut list = LIST.lock();
        let ticket = list.next_ticket;
        list.next_ticket += 1;
        list.set_turn(
            self.0,
            Some(Turn {
                ticket,
                is_exclusive,
            }),
        );
    }

    /// Waits at most `limit` for the test's turn. Returns the tests that are still in its way.
    pub fn await_turn(&self, limit: Duration) -> Vec<Arc<str>> {
        let mut list = LIST.lock();
        if list.exclusive_turns == 0 {
            return Vec::new();
        }
        CHANGED.wait_while_for(&mut list, |list| !list.ahead_of(self.0).is_empty(), limit);
        list.ahead_of(self.0)
    }

    /// Says that the body is about to run. Like [`new`](Self::new), it may never return.
    pub fn begin(&self, stop_body: StopBody) {
        unless_closed(|list| list.entry_mut(self.0).stop_body = Some(stop_body));
    }

    pub fn set_scope(&self, scope: Option<AnyScope>) {
        let _dropped_after_the_lock = {
            let mut list = LIST.lock();
            std::mem::replace(&mut list.entry_mut(self.0).scope, scope)
        };
    }
}

impl Drop for RunningTest {
    fn drop(&mut self) {
        let mut list = LIST.lock();
        list.set_turn(self.0, None);
        let position = list.position_of(self.0);
        let entry = list.entries.remove(position);
        if list.ended.len() == REMEMBERED {
            list.ended.pop_front();
        }
        list.ended.push_back(entry.test);
        drop(list);
        CHANGED.notify_all();
    }
}

impl List {
    /// Returns where the test is, or would be.
    fn position_of(&self, test: TestId) -> usize {
        self.entries.partition_point(|entry| entry.test.id < test)
    }

    fn entry_mut(&mut self, test: TestId) -> &mut Entry {
        let position = self.position_of(test);
        &mut self.entries[position]
    }

    fn set_turn(&mut self, test: TestId, turn: Option<Turn>) {
        let earlier = std::mem::replace(&mut self.entry_mut(test).turn, turn);
        if earlier.is_some_and(|turn| turn.is_exclusive) {
            self.exclusive_turns -= 1;
        }
        if turn.is_some_and(|turn| turn.is_exclusive) {
            self.exclusive_turns += 1;
            // The test may have left an earlier place, behind which others wait.
            CHANGED.notify_all();
        }
    }

    fn ahead_of(&self, test: TestId) -> Vec<Arc<str>> {
        let mut names = Vec::new();
        let Some(own) = self.entries[self.position_of(test)].turn else {
            return names;
        };
        for entry in &self.entries {
            if let Some(other) = entry.turn
                && other.ticket < own.ticket
                && (other.is_exclusive || own.is_exclusive)
            {
                names.push(Arc::clone(&entry.test.name));
            }
        }
        names
    }
}

fn unless_closed(change: impl FnOnce(&mut List)) {
    let mut list = LIST.lock();
    if list.is_closed {
        drop(list);
        panic::park_forever();
    }
    change(&mut list);
}

/// Returns how many tests have started so far.
#[inline]
pub(crate) fn started() -> usize {
    STARTED.load(Ordering::SeqCst)
}

pub(crate) fn is_empty() -> bool {
    LIST.lock().entries.is_empty()
}

/// Whether the caller's test is the only one on the list.
pub(crate) fn is_alone() -> bool {
    LIST.lock().entries.len() == 1
}

/// Returns the tests whose body or teardown is running in this process, and their scopes.
pub(crate) fn under_way() -> Vec<(Test, AnyScope)> {
    let mut tests = Vec::new();
    for entry in &LIST.lock().entries {
        if let Some(scope) = &entry.scope {
            tests.push((entry.test.clone(), Arc::clone(scope)));
        }
    }
    tests
}

pub(crate) fn is_any_under_way() -> bool {
    LIST.lock()
        .entries
        .iter()
        .any(|entry| entry.scope.is_some())
}

pub(crate) fn scope_of(test: TestId) -> Option<AnyScope> {
    let list = LIST.lock();
    let entry = list.entries.get(list.position_of(test))?;
    if entry.test.id == test {
        entry.scope.clone()
    } else {
        None
    }
}

/// Finds a test that is running, or is among the latest to have ended.
pub(crate) fn find(is_wanted: impl Fn(TestId) -> bool) -> Option<Test> {
    let list = LIST.lock();
    let running = list.entries.iter().map(|entry| &entry.test);
    let mut tests = running.chain(list.ended.iter().rev());
    tests.find(|test| is_wanted(test.id)).cloned()
}

/// Lets no further test start. Returns the name of each that is running, and how to stop its body.
pub(super) fn close() -> Vec<(Arc<str>, Option<StopBody>)> {
    let mut list = LIST.lock();
    list.is_closed = true;
    let mut tests = Vec::new();
    for entry in &list.entries {
        tests.push((Arc::clone(&entry.test.name), entry.stop_body.clone()));
    }
    tests
}

/// Waits until every test whose body has begun has been torn down.
pub(super) fn await_teardowns() {
    let has_a_body_begun = |list: &mut List| {
        let mut entries = list.entries.iter();
        entries.any(|entry| entry.stop_body.is_some())
    };
    CHANGED.wait_while(&mut LIST.lock(), has_a_body_begun);
}
