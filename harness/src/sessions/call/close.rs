//! A close in the ledger, from its start to its result.

use std::sync::Arc;

use crate::report::Failure;
use crate::sessions::account::Account;
use crate::sessions::enclosing::EnclosingCall;
use crate::sessions::id::Id;
use crate::sessions::ledger::{CloseTicket, Closer, Ledger, SessionKey};
use crate::sessions::method::{CloseKind, Invocation};
use crate::sessions::verify::Unverified;

/// A close in flight. It must end with [`end`](Self::end).
pub(super) struct Close {
    id: Id,
    ticket: CloseTicket,
    kind: CloseKind,
    closer: Closer,
}

impl Close {
    /// `session` is the one that it is for, if a running test owns it.
    ///
    /// Of a close and a suspension of one session, the outer call says which it is. So this returns
    /// `None` for the inner one.
    pub fn begin(
        ledger: &mut Ledger<Id>,
        id: Id,
        session: Option<SessionKey>,
        kind: CloseKind,
        closer: Closer,
        enclosing: Option<&EnclosingCall>,
    ) -> Option<Self> {
        if let Some((outer_session, outer_kind)) = enclosing.and_then(|outer| outer.close)
            && session == Some(outer_session)
            && !(outer_kind.is_final() && kind.is_final())
        {
            return None;
        }
        Some(Self {
            id,
            ticket: ledger.begin_close(session),
            kind,
            closer,
        })
    }

    pub fn as_enclosing(&self) -> Option<(SessionKey, CloseKind)> {
        match self.ticket {
            CloseTicket::Owned(key) => Some((key, self.kind)),
            CloseTicket::Unowned { .. } => None,
        }
    }

    /// Ends the close of a session that is the account's, or nobody's. Returns what is left to do, if
    /// it has to be verified.
    pub fn end(
        self,
        account: &Arc<Account>,
        has_succeeded: bool,
        call: Invocation,
    ) -> Option<Unverified> {
        let parts = &*account.scope.parts;
        let mut outcome = None;
        if has_succeeded {
            outcome = Some((self.kind, parts.time.stamp()));
        }

        let mut pages = account.lock();
        let is_strict = pages
            .ledger
            .end_close(self.ticket, &self.id, self.closer, outcome);
        if has_succeeded
            && self.kind.is_final()
            && let Err(error) = pages.erase_from_journal(&self.id)
        {
            account.record_failure(Failure::Harness(error));
        }
        let mut unverified = None;
        if let CloseTicket::Owned(key) = self.ticket {
            let session = pages.ledger.session(key);
            // A cleanup verifies whatever has closed its session.
            let is_done = session.fate.was_closed_by_a_call() && session.closes_in_flight == 0;
            if is_strict || (is_done && !session.is_in_cleanup) {
                unverified = Some(key);
            }
        }
        drop(pages);
        parts.sessions.notify_call_ended();
        Unverified::new(account, self.id, unverified?, call, is_strict)
    }

    /// Ends a close in which no test has a part. Returns the id if the session is gone.
    pub fn end_for_nobody(self, ledger: &mut Ledger<Id>, has_succeeded: bool) -> Option<Id> {
        if !has_succeeded || !self.kind.is_final() {
            return None;
        }
        if let CloseTicket::Unowned { began } = self.ticket {
            ledger.forget_if_older(&self.id, began);
        }
        Some(self.id)
    }
}

/// Returns the kind of a tracked close. A proxy of the owner may declare the method with `verify`.
pub(super) fn kind_for(owner: &Account, name: &'static str, kind: CloseKind) -> CloseKind {
    let verified = (name, CloseKind::Verified);
    if kind == CloseKind::Close && owner.has_view(|view| view.closes.contains(&verified)) {
        CloseKind::Verified
    } else {
        kind
    }
}
