//! The ledger's events for closes and cleanups.

use std::borrow::Borrow;
use std::hash::Hash;

use super::machine::{Ledger, OwnerId, Ownership};
use super::record::{OwnerRecord, SessionId, SessionIndex};
use crate::report::{Fate, Refusal};
use crate::scope::Stamp;

/// What a method does to the session that it closes. The ledger guards and counts all as closes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CloseKind {
    /// `#[closes]`
    Close,
    /// `#[closes(verify)]`
    Verified,
    /// `#[suspends]`
    Suspend,
}

impl CloseKind {
    /// Whether the session is gone afterwards.
    #[inline]
    pub(crate) fn is_final(self) -> bool {
        !matches!(self, Self::Suspend)
    }
}

impl<Id: SessionId> Ledger<Id> {
    /// Checks a close or suspension before the call. If it returns an index,
    /// [`end_close`](Self::end_close) must follow.
    #[inline]
    pub fn begin_close(
        &mut self,
        owner: OwnerId,
        id: &Id,
    ) -> Result<Option<SessionIndex>, Refusal> {
        let index = self.check(owner, id)?;
        if let Some(index) = index
            && let Some(record) = self.record_mut(owner)
        {
            record.session_mut(index).closes_in_flight += 1;
        }
        Ok(index)
    }

    /// `outcome` is `None` if the call failed or was dropped.
    ///
    /// Returns whether the close is to be verified now. That waits for the last of the session's
    /// closes in flight, because one that encloses another would close the session again.
    #[inline]
    pub fn end_close(
        &mut self,
        owner: OwnerId,
        index: SessionIndex,
        outcome: Option<(CloseKind, Stamp)>,
    ) -> bool {
        let mut is_due = false;
        self.change(owner, index, |record| {
            match outcome {
                Some((CloseKind::Close | CloseKind::Verified, stamp)) => record.close(index, stamp),
                Some((CloseKind::Suspend, stamp)) => record.suspend(index, stamp),
                None => {}
            }
            let session = record.session_mut(index);
            session.closes_in_flight -= 1;
            session.awaits_verification |= matches!(outcome, Some((CloseKind::Verified, _)));
            if session.closes_in_flight == 0 {
                is_due = session.awaits_verification;
                session.awaits_verification = false;
            }
        });
        is_due
    }

    /// Says that the close which has just ended was no part of the session's cleanup.
    pub fn credit_close_to_test(&mut self, owner: OwnerId, index: SessionIndex) {
        if let Some(record) = self.record_mut(owner)
            && record.session(index).fate == Fate::CleanedUp
        {
            record.session_mut(index).fate = Fate::Closed;
        }
    }

    /// Says that the close which has just ended was not made for the session's owner.
    pub fn credit_close_to_outsider(&mut self, owner: OwnerId, index: SessionIndex) {
        if let Some(record) = self.record_mut(owner)
            && record.session(index).fate == Fate::Closed
        {
            record.session_mut(index).fate = Fate::ClosedFromOutside;
        }
    }

    /// Takes back the close of a session that has survived it, and whose id is nobody else's.
    pub fn reopen(&mut self, owner: OwnerId, index: SessionIndex) {
        let Some(record) = self.record_mut(owner) else {
            return;
        };
        record.reopen(index);
        let id = record.session(index).id.clone();
        let place = owner.place;
        self.owned.insert(id, Ownership { place, index });
    }

    /// Notes the owner's open sessions as possible leaks, unless they have been looked at before.
    pub fn note_open_sessions(&mut self, owner: OwnerId) {
        if let Some(record) = self.record_mut(owner) {
            record.note_open_sessions();
        }
    }

    /// Returns the id, if it was the owner's.
    pub fn disown<Q: Eq + Hash + ?Sized>(&mut self, owner: OwnerId, id: &Q) -> Option<Id>
    where
        Id: Borrow<Q>,
    {
        let ownership = *self.owned.get(id)?;
        if ownership.place != owner.place {
            return None;
        }
        let session = self.record_mut(owner)?.session_mut(ownership.index);
        // A manager's callback gives up each session that is closed, even by teardown.
        session.fate = if session.fate == Fate::Cleaning {
            Fate::CleanedUp
        } else {
            Fate::Disowned
        };
        let (id, _) = self.owned.remove_entry(id)?;
        Some(id)
    }

    /// Returns the order of the newest session that awaits cleanup.
    pub fn newest_order(&mut self, owner: OwnerId) -> Option<u64> {
        let record = self.record_mut(owner)?;
        let index = record.newest_pending()?;
        Some(record.session(index).order)
    }

    /// Takes the newest session for cleanup. It is still owned, but never taken again.
    pub fn begin_cleanup(&mut self, owner: OwnerId) -> Option<(SessionIndex, Id)> {
        let record = self.record_mut(owner)?;
        let index = record.newest_pending()?;
        let session = record.session_mut(index);
        session.fate = Fate::Cleaning;
        Some((index, session.id.clone()))
    }

    /// Gives the session its last fate, unless something else has given it one meanwhile.
    pub fn end_cleanup(&mut self, owner: OwnerId, index: SessionIndex, fate: Fate, stamp: Stamp) {
        self.change(owner, index, |record| {
            if record.session(index).fate != Fate::Cleaning {
                return;
            }
            match fate {
                Fate::CleanedUp => record.close(index, stamp),
                other => record.session_mut(index).fate = other,
            }
        });
    }

    /// Remembers a session beyond the end of its owner.
    pub fn put_off(&mut self, id: Id) {
        self.put_off.insert(id);
    }

    /// Whether no create has been given the id since its cleanup was put off.
    pub fn is_put_off(&self, id: &Id) -> bool {
        self.put_off.contains(id)
    }

    pub fn end_put_off(&mut self, id: &Id) {
        self.put_off.remove(id);
    }

    /// Applies a change that may end the ownership of a session.
    #[inline]
    fn change(
        &mut self,
        owner: OwnerId,
        index: SessionIndex,
        change: impl FnOnce(&mut OwnerRecord<Id>),
    ) {
        let Some(record) = &mut self.records[owner.place] else {
            return;
        };
        if record.serial != owner.serial {
            return;
        }
        let was_owned = record.session(index).fate.is_owned();
        change(record);
        let session = record.session(index);
        if was_owned && !session.fate.is_owned() {
            self.owned.remove(&session.id);
        }
    }
}
