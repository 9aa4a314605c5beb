//! The ledger's events for closes and cleanups.

use std::borrow::Borrow;
use std::hash::Hash;

use super::machine::{Ledger, OwnerId, SessionKey};
use crate::report::Fate;
use crate::scope::Stamp;
use crate::sessions::id::SessionId;
use crate::sessions::method::CloseKind;

/// A close or suspension that has begun.
#[derive(Clone, Copy, Debug)]
pub(crate) enum CloseTicket {
    Owned(SessionKey),
    /// No running test owned the session at this moment.
    Unowned {
        began: u64,
    },
}

/// On whose behalf a close runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Closer {
    Owner,
    /// A step of the owner's teardown.
    Teardown,
    NoTest,
}

impl<Id: SessionId> Ledger<Id> {
    /// `session` is the one that the close is for, if a running test owns it.
    #[inline]
    pub fn begin_close(&mut self, session: Option<SessionKey>) -> CloseTicket {
        let Some(key) = session else {
            let began = self.next_moment();
            return CloseTicket::Unowned { began };
        };
        self.session_mut(key).closes_in_flight += 1;
        CloseTicket::Owned(key)
    }

    /// `outcome` is `None` if the call failed or was dropped.
    ///
    /// Returns whether the close is to be verified now. That waits for the last of the session's
    /// closes in flight, because one that encloses another would close the session again.
    #[inline]
    pub fn end_close(
        &mut self,
        close: CloseTicket,
        id: &Id,
        closer: Closer,
        outcome: Option<(CloseKind, Stamp)>,
    ) -> bool {
        let key = match close {
            CloseTicket::Owned(key) => key,
            CloseTicket::Unowned { began } => {
                if outcome.is_some_and(|(kind, _)| kind.is_final()) {
                    self.forget_if_older(id, began);
                }
                return false;
            }
        };
        let fate = match closer {
            Closer::Teardown if self.session(key).fate == Fate::Cleaning => Fate::CleanedUp,
            Closer::Owner | Closer::Teardown => Fate::Closed,
            Closer::NoTest => Fate::ClosedFromOutside,
        };
        let record = self.record_mut(key.owner);
        match outcome {
            Some((CloseKind::Close | CloseKind::Verified, stamp)) => {
                record.close(key.index, fate, stamp)
            }
            Some((CloseKind::Suspend, stamp)) => record.suspend(key.index, stamp),
            None => {}
        }

        let session = &mut record.sessions[key.index];
        session.closes_in_flight -= 1;
        session.has_unfinished_close |= outcome.is_none();
        session.awaits_verification |= matches!(outcome, Some((CloseKind::Verified, _)));
        let is_due = session.awaits_verification && session.closes_in_flight == 0;
        if is_due {
            session.awaits_verification = false;
        }
        is_due
    }

    /// The id has been closed, and was then nobody's or an ended test's. A create may have been given it
    /// since.
    pub fn forget_if_older(&mut self, id: &Id, moment: u64) {
        if self
            .unowned
            .get(id)
            .is_some_and(|session| session.created_at < moment)
        {
            self.unowned.remove(id);
        }
        if let Some(key) = self.owned(id)
            && self.session(key).created_at < moment
        {
            self.session_mut(key).fate = Fate::ClosedFromOutside;
        }
    }

    /// Takes back the close of a session that has survived it. Returns false, and does nothing, if the
    /// id has been created again since.
    pub fn reopen(&mut self, key: SessionKey) -> bool {
        let session = self.session(key);
        if self.latest(&session.id) != Some(key) || session.fate.is_owned() {
            return false;
        }
        self.record_mut(key.owner).reopen(key.index);
        true
    }

    /// Returns the id, if it was the owner's.
    pub fn disown<Q: Eq + Hash + ?Sized>(&mut self, owner: OwnerId, id: &Q) -> Option<Id>
    where
        Id: Borrow<Q>,
    {
        let key = *self.latest.get(id)?;
        let session = self.session_mut(key);
        if key.owner != owner || !session.fate.is_owned() {
            return None;
        }
        // A manager's callback gives up each session that is closed, even by teardown.
        session.fate = match session.fate {
            Fate::Cleaning => Fate::CleanedUp,
            _ => Fate::Disowned,
        };
        Some(session.id.clone())
    }

    /// Gives up an open session that nothing can close, and that ends when its manager is dropped.
    pub fn end_with_manager(&mut self, key: SessionKey) {
        let session = self.session_mut(key);
        if session.fate.awaits_cleanup() {
            session.fate = Fate::EndsWithManager;
        }
    }

    /// Takes a session for its cleanup, or for one that was postponed. Returns false if it needs none.
    pub fn begin_cleanup(&mut self, key: SessionKey) -> bool {
        let session = self.session_mut(key);
        let needs_one = session.fate.awaits_cleanup() || session.fate == Fate::Postponed;
        if needs_one {
            session.fate = Fate::Cleaning;
            session.is_in_cleanup = true;
        }
        needs_one
    }

    /// Makes a session whose cleanup has failed await another.
    pub fn allow_another_cleanup(&mut self, key: SessionKey) {
        let session = self.session_mut(key);
        if session.fate == Fate::CleanupFailed {
            session.fate = Fate::Open;
            session.has_unfinished_close = true;
        }
    }

    /// Whether the owner's teardown is at work on a session with this id.
    pub fn is_cleaning(&self, owner: OwnerId, id: &Id) -> bool {
        let mut sessions = self.record(owner).sessions.iter();
        sessions.any(|session| session.is_in_cleanup && session.id == *id)
    }

    /// Gives the session the fate of its cleanup, unless something else has given it one meanwhile.
    pub fn end_cleanup(&mut self, key: SessionKey, fate: Fate, stamp: Stamp) {
        self.session_mut(key).is_in_cleanup = false;
        if self.session(key).fate != Fate::Cleaning {
            return;
        }
        match fate {
            Fate::CleanedUp => self.record_mut(key.owner).close(key.index, fate, stamp),
            other => self.session_mut(key).fate = other,
        }
    }
}
