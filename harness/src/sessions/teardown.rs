//! What a test's scope asks of each of its accounts when the test ends.

use std::sync::Arc;

use futures_util::future::LocalBoxFuture;

use super::account::{Account, Seat};
use super::block::Block;
use super::cleanup::Cleanup;
use super::describe;
use super::hooks::Hooks;
use crate::process::announce::announce;
use crate::report::{Failure, Fate, OutOfReach, Report};
use crate::scope::{OwnedSessions, Timing};
use crate::supervisor::Step;
use crate::util::{panic, text};

impl OwnedSessions for Account {
    fn cleanup_of(self: Arc<Self>, index: usize) -> Option<Step> {
        let key = self.key(index);
        let is_open = self.lock().ledger.session(key).fate.awaits_cleanup();
        // Once the verdict is in, anyone's way to the manager will do.
        if !is_open || !(self.is_held() || self.has_ended()) {
            return None;
        }
        Some(Cleanup::new(&self, key)?.into_step())
    }

    fn is_creating(&self) -> bool {
        self.has_creates_in_flight()
    }

    fn give_up_creates(&self) {
        let creates = self.lock().ledger.give_up_creates(self.owner);
        for create in creates {
            if !create.kind.is_cancel_safe {
                self.record_failure(Failure::CreateUnfinished {
                    proxy: self.name(),
                    call: create.call.site(),
                });
            }
            self.scope.parts.sessions.end_create(create.timing);
        }
    }

    fn calls_in_flight(&self) -> Vec<String> {
        describe::calls_in_flight(self)
    }

    fn note_open_sessions(&self) {
        self.lock()
            .ledger
            .record_mut(self.owner)
            .note_open_sessions();
    }

    fn has_open_sessions(&self) -> bool {
        let pages = self.lock();
        let mut sessions = pages.ledger.record(self.owner).owned();
        sessions.any(|session| session.fate.awaits_cleanup())
    }

    fn ask_if_any_is_open(self: Arc<Self>) -> LocalBoxFuture<'static, bool> {
        Box::pin(async move {
            // Teardown asks again, and reports a question that goes wrong.
            let answer = panic::catch_async(async {
                self.has_live_session().await || self.lists_a_session().await
            });
            answer.await.unwrap_or(true)
        })
    }

    fn record_leaks(&self) {
        let pages = self.lock();
        let leaks = pages.ledger.record(self.owner).leaks();
        if !leaks.is_empty() {
            self.record_failure(Failure::Leaked {
                total: leaks.len(),
                first: describe::first_of(self, &leaks),
            });
        }
    }

    fn record_unreachable(self: Arc<Self>) {
        // A teardown that was cut short has left some, and has failed for that.
        if self.scope.parts.cleanups.is_endless() {
            return;
        }
        let mut cause = None;
        let mut unreachable = Vec::new();
        for (index, block) in open_tracked_sessions(&self) {
            let key = self.key(index);
            if self.is_held() && Cleanup::new(&self, key).is_some() {
                // It has come after the last step, and is closed in the background.
                continue;
            }
            if block
                .family(self.books.id_type)
                .any(|block| block.ends_on_drop)
            {
                self.lock().ledger.end_with_manager(key);
                continue;
            }
            cause.get_or_insert_with(|| why_out_of_reach(&self, index, block));
            unreachable.push(index);
        }
        let Some(cause) = cause else { return };

        let pages = self.lock();
        let record = pages.ledger.record(self.owner);
        let sessions: Vec<_> = unreachable
            .iter()
            .map(|index| &record.sessions[*index])
            .collect();
        let failure = Failure::Unreachable {
            total: sessions.len(),
            first: describe::first_of(&self, &sessions),
            cause,
        };
        // Whether a late create comes at all is a race, so its session alone fails nobody.
        if sessions
            .iter()
            .all(|session| session.timing == Timing::Late)
        {
            announce(format_args!("`{}`: {failure}", self.scope.test_name()));
        } else {
            self.record_failure(failure);
        }
    }

    fn describe(&self, messages: &str, report: &mut Report) {
        describe::add_to_report(self, messages, report);
    }

    fn release(self: Arc<Self>) {
        self.lock().ledger.record_mut(self.owner).has_ended = true;
        // Teardown has passed over those whose turn came while they were out of its reach.
        if self.instance.is_named() {
            self.queue_open_sessions();
        }

        let postponed = &self.remarks.lock().postponed;
        if !postponed.is_empty() {
            announce(format_args!(
                "`{}` has put off {}: another test's create is still in flight, and may have \
                 been given the same id. The close follows when that create has ended; if it is \
                 waiting for this very close, limit the tests with `#[shared(slots = N)]`",
                self.scope.test_name(),
                text::list(postponed, 8, postponed.len())
            ));
        }
    }
}

impl Account {
    /// Whether a session is open in the ledger, and not known to have vanished.
    async fn has_live_session(self: &Arc<Self>) -> bool {
        let mut open = Vec::new();
        for session in self.lock().ledger.record(self.owner).owned() {
            if session.timing != Timing::Late {
                open.push((session.id.clone(), session.created_by.method, session.view));
            }
        }
        for (id, method, view) in open {
            let Some(exists) = Hooks::find(self, method, view).exists(&id) else {
                return true;
            };
            if exists.await != Ok(false) {
                return true;
            }
        }
        false
    }

    /// Whether a manager all of whose sessions are the test's lists any.
    async fn lists_a_session(self: &Arc<Self>) -> bool {
        for (number, view) in self.views().into_iter().enumerate() {
            if !view.owns_all || view.is_shut_down() {
                continue;
            }
            let seat = Seat {
                account: Arc::clone(self),
                view: Arc::clone(&view),
                number,
            };
            if let Some(listing) = view.hooks.list(seat)
                && let Ok(listed) = listing.await
            {
                let pages = self.lock();
                let fate_of = |id| {
                    pages
                        .ledger
                        .latest(id)
                        .map(|key| &pages.ledger.session(key).fate)
                };
                if listed.iter().any(|id| fate_of(id) != Some(&Fate::Disowned)) {
                    return true;
                }
            }
        }
        false
    }

    /// Puts them on the stack of cleanups again. A session that is there twice is closed once.
    pub(super) fn queue_open_sessions(self: &Arc<Self>) {
        for (index, _) in open_tracked_sessions(self) {
            self.push_cleanup(&self.lock().ledger, self.key(index));
        }
    }
}

/// Returns the index of each, and the block whose method has created it.
fn open_tracked_sessions(account: &Account) -> Vec<(usize, &'static Block)> {
    let mut open = Vec::new();
    let pages = account.lock();
    for (index, session) in pages
        .ledger
        .record(account.owner)
        .sessions
        .iter()
        .enumerate()
    {
        if matches!(session.fate, Fate::Open | Fate::Suspended)
            && let Some(block) = session.created_by.method.block()
        {
            open.push((index, block));
        }
    }
    open
}

fn why_out_of_reach(account: &Account, index: usize, block: &Block) -> OutOfReach {
    let manager = block.name;
    for shared in block
        .family(account.books.id_type)
        .filter_map(|block| block.shared)
    {
        if let Some(Err(cause)) = shared().result_of_start() {
            let cause = cause.to_string();
            return OutOfReach::NotStarted { manager, cause };
        }
    }
    let method = account
        .lock()
        .ledger
        .session(account.key(index))
        .created_by
        .method;
    if method
        .tracked()
        .is_some_and(|tracked| tracked.access.is_none())
    {
        OutOfReach::Borrowing { manager }
    } else if account.is_held() {
        OutOfReach::NoCleanup { manager }
    } else {
        OutOfReach::Unnamed { manager }
    }
}
