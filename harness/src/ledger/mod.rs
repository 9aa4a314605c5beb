//! Who owns which session of one manager: a state machine with no I/O, locks or clocks.
//!
//! Ownership comes only from recorded creates. When a manager hands an id out again, the newest
//! create owns it, and the earlier owner leaves it alone.

mod hasher;
#[cfg(test)]
mod model;
mod records;

use std::borrow::Borrow;
use std::hash::Hash;
use std::sync::Arc;

use self::hasher::IdMap;
pub use self::records::EventKind;
pub(crate) use self::records::{Book, Fate, Refusal, Session, Site, Stamp};

/// One test's hold on the manager. After [`Ledger::leave`] it owns nothing, and can come to own nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Holder {
    slot: usize,
    serial: u64,
}

/// A create in flight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Flight(u64);

/// A session's position in its owner's book. Unlike its id, this never comes to mean another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Index(usize);

#[derive(Debug)]
pub(crate) struct Ledger<Id> {
    /// The owner of each session that has one.
    owners: IdMap<Id, (usize, Index)>,
    /// The serial and the slot of each id's latest create, for as long as the test that made it runs.
    ///
    /// Only listings need this, and unlike `owners` it grows with every create. So it is brought up
    /// to date only for a listing, or for a test that leaves others behind.
    creators: IdMap<Id, (u64, usize)>,
    /// Ids that creates in flight have chosen.
    claims: Vec<(Id, Flight, usize, Site)>,
    books: Vec<Option<Book<Id>>>,
    serial: u64,
    /// Whether `creators` has ever seen one id created twice.
    pub reuses_ids: bool,
}

impl<Id: Clone + Eq + Hash> Ledger<Id> {
    pub fn new() -> Self {
        Self {
            owners: IdMap::default(),
            creators: IdMap::default(),
            claims: Vec::new(),
            books: Vec::new(),
            serial: 0,
            reuses_ids: false,
        }
    }

    pub fn join(&mut self, test: Arc<str>) -> Holder {
        self.serial += 1;
        let mut book = Book::new(self.serial, test);
        for other in self.books.iter_mut().flatten() {
            other.neighbours.add(&book.test);
            book.neighbours.add(&other.test);
        }
        let slot = self
            .books
            .iter()
            .position(Option::is_none)
            .unwrap_or_else(|| {
                self.books.push(None);
                self.books.len() - 1
            });
        self.books[slot] = Some(book);
        Holder {
            slot,
            serial: self.serial,
        }
    }

    /// Forgets the holder, and gives the ids that it created.
    pub fn leave(&mut self, holder: Holder) -> impl Iterator<Item = Id> + use<Id> {
        if self.books.iter().flatten().nth(1).is_some() {
            // Its creates must hide earlier ones of the same ids, even when they are forgotten.
            self.index_creators();
        }
        let book = self.books[holder.slot].take_if(|book| book.serial == holder.serial);
        self.claims
            .retain(|(_, _, slot, _)| book.is_none() || *slot != holder.slot);
        let (sessions, indexed) = book
            .map(|book| (book.sessions, book.indexed))
            .unwrap_or_default();
        for (position, session) in sessions.iter().enumerate() {
            if session.fate.is_owned() {
                self.owners.remove(&session.id);
            }
            if position < indexed
                && self
                    .creators
                    .get(&session.id)
                    .is_some_and(|(_, slot)| *slot == holder.slot)
            {
                self.creators.remove(&session.id);
            }
        }
        sessions.into_iter().map(|session| session.id)
    }

    fn index_creators(&mut self) {
        for (slot, book) in self.books.iter_mut().enumerate() {
            let Some(book) = book else { continue };
            for session in
                &book.sessions[std::mem::replace(&mut book.indexed, book.sessions.len())..]
            {
                let latest = self.creators.entry(session.id.clone()).or_default();
                self.reuses_ids |= latest.0 != 0;
                *latest = (session.serial, slot).max(*latest);
            }
        }
    }

    #[inline]
    pub fn book(&self, holder: Holder) -> Option<&Book<Id>> {
        self.books[holder.slot]
            .as_ref()
            .filter(|book| book.serial == holder.serial)
    }

    #[inline]
    fn book_mut(&mut self, holder: Holder) -> Option<&mut Book<Id>> {
        self.books[holder.slot]
            .as_mut()
            .filter(|book| book.serial == holder.serial)
    }

    /// Whether the holder may touch `id`: yes if it owns it, which gives its index, or if nobody does.
    #[inline]
    pub fn check(&self, holder: Holder, id: &Id) -> Result<Option<Index>, Refusal> {
        let is_other = |book: &&Book<Id>| book.serial != holder.serial;
        if let Some(&(slot, index)) = self.owners.get(id)
            && let Some(book) = &self.books[slot]
        {
            return match is_other(&book) {
                true => Err(Refusal::Owned {
                    by: Arc::clone(&book.test),
                    site: book.sessions[index.0].site,
                }),
                false => Ok(Some(index)),
            };
        }
        let claimant = self
            .claims
            .iter()
            .filter(|(claimed, ..)| claimed == id)
            .find_map(|(_, _, slot, site)| {
                let book = self.books[*slot].as_ref().filter(is_other)?;
                Some(Refusal::Claimed {
                    by: Arc::clone(&book.test),
                    site: *site,
                })
            });
        claimant.map_or(Ok(None), Err)
    }

    pub fn owns(&self, id: &Id) -> bool {
        self.owners.contains_key(id)
    }

    /// Whether the latest create of `id` was the holder's, be the session still open or not.
    pub fn created_last(&mut self, holder: Holder, id: &Id) -> bool {
        self.index_creators();
        self.book(holder).is_some()
            && self
                .creators
                .get(id)
                .is_some_and(|(_, slot)| *slot == holder.slot)
    }

    /// The creates that other holders have in flight.
    pub fn foreign_flights(&self, holder: Holder) -> impl Iterator<Item = Flight> {
        let others = self
            .books
            .iter()
            .flatten()
            .filter(move |book| book.serial != holder.serial);
        others
            .flat_map(|book| &book.flights)
            .map(|in_flight| in_flight.flight)
    }

    #[inline]
    pub fn begin_create(&mut self, holder: Holder, site: Site, cancel_safe: bool) -> Flight {
        self.serial += 1;
        let flight = Flight(self.serial);
        if let Some(book) = self.book_mut(holder) {
            book.flights.push(records::InFlight {
                flight,
                site,
                cancel_safe,
            });
        }
        flight
    }

    /// Keeps others off `id` until the flight ends.
    pub fn claim(
        &mut self,
        holder: Holder,
        flight: Flight,
        id: &Id,
        site: Site,
    ) -> Result<(), Refusal> {
        self.check(holder, id)?;
        if self.book(holder).is_some() {
            self.claims.push((id.clone(), flight, holder.slot, site));
        }
        Ok(())
    }

    /// False if the flight had been given up on.
    #[inline]
    pub fn end_create(&mut self, holder: Holder, flight: Flight) -> bool {
        self.claims.retain(|(_, claimant, ..)| *claimant != flight);
        let Some(book) = self.book_mut(holder) else {
            return false;
        };
        let position = book
            .flights
            .iter()
            .rposition(|in_flight| in_flight.flight == flight);
        position
            .map(|position| book.flights.remove(position))
            .is_some()
    }

    /// Stops counting the holder's creates in flight, and gives the sites of those that may leak.
    pub fn give_up_creates(&mut self, holder: Holder) -> Vec<Site> {
        let flights = self
            .book_mut(holder)
            .map(|book| std::mem::take(&mut book.flights))
            .unwrap_or_default();
        flights
            .into_iter()
            .filter(|flight| !flight.cancel_safe)
            .map(|flight| flight.site)
            .collect()
    }

    /// Makes the holder the owner of `id`. If the holder has left, the id is handed back.
    #[inline]
    pub fn record(
        &mut self,
        holder: Holder,
        id: Id,
        site: Site,
        order: u64,
        stamp: Stamp,
    ) -> Result<(), Id> {
        let Some(book) = self.books[holder.slot]
            .as_ref()
            .filter(|book| book.serial == holder.serial)
        else {
            return Err(id);
        };
        let fresh = (holder.slot, Index(book.sessions.len()));
        match self.owners.insert(id.clone(), fresh) {
            Some((slot, index))
                if slot == holder.slot && !book.sessions[index.0].is_being_closed() =>
            {
                self.owners.insert(id, (slot, index));
                self.book_mut(holder)
                    .into_iter()
                    .for_each(|book| book.resume(index, stamp));
                return Ok(());
            }
            // The holder's own too, if the id was freed by a close that has yet to return.
            Some((slot, index)) => {
                let by = Box::new(Arc::clone(&book.test));
                if let Some(earlier) = &mut self.books[slot] {
                    earlier.sessions[index.0].fate = Fate::Superseded { by };
                }
            }
            None => {}
        }
        self.serial += 1;
        if let Some(book) = &mut self.books[holder.slot] {
            book.open(
                Session {
                    id,
                    site,
                    fate: Fate::Open,
                    calls: 0,
                    order,
                    serial: self.serial,
                },
                stamp,
            );
        }
        Ok(())
    }

    /// Checks a close or suspension before the call. Each index that it gives must be ended.
    #[inline]
    pub fn begin_close(&mut self, holder: Holder, id: &Id) -> Result<Option<Index>, Refusal> {
        let index = self.check(holder, id)?;
        if let (Some(index), Some(book)) = (index, self.book_mut(holder)) {
            book.sessions[index.0].calls += 1;
        }
        Ok(index)
    }

    /// `outcome` is nothing if the call failed or was dropped.
    #[inline]
    pub fn end_close(&mut self, holder: Holder, index: Index, outcome: Option<(EventKind, Stamp)>) {
        let Some(book) = self.book_mut(holder) else {
            return;
        };
        book.sessions[index.0].calls -= 1;
        match outcome {
            Some((EventKind::Closed, stamp)) => {
                self.change(holder, index, |book| book.close(index, stamp))
            }
            Some((_, stamp)) => book.suspend(index, stamp),
            None => {}
        }
    }

    /// Gives the id, if the holder owned it.
    pub fn disown<Q: Eq + Hash + ?Sized>(&mut self, holder: Holder, id: &Q) -> Option<Id>
    where
        Id: Borrow<Q>,
    {
        let &(_, index) = self
            .owners
            .get(id)
            .filter(|(slot, _)| *slot == holder.slot)?;
        self.change(holder, index, |book| {
            book.sessions[index.0].fate = Fate::Disowned
        });
        self.session(holder, index)
            .map(|session| session.id.clone())
    }

    /// The order of the newest session that awaits cleanup.
    pub fn newest(&mut self, holder: Holder) -> Option<u64> {
        let book = self.book_mut(holder)?;
        book.newest().map(|index| book.sessions[index.0].order)
    }

    /// Takes the newest session for cleanup. It is still owned, but never taken again.
    pub fn begin_cleanup(&mut self, holder: Holder) -> Option<(Index, Id)> {
        let book = self.book_mut(holder)?;
        let index = book.newest()?;
        book.sessions[index.0].fate = Fate::Cleaning;
        Some((index, book.sessions[index.0].id.clone()))
    }

    /// Gives the session its last fate, unless something else has settled it meanwhile.
    pub fn end_cleanup(&mut self, holder: Holder, index: Index, fate: Fate, stamp: Stamp) {
        self.change(holder, index, |book| match fate {
            _ if book.sessions[index.0].fate != Fate::Cleaning => {}
            Fate::CleanedUp => book.close(index, stamp),
            fate => book.sessions[index.0].fate = fate,
        });
    }

    /// Puts back the session whose cleanup began last, as that cleanup was cancelled.
    pub fn cancel_cleanup(&mut self, holder: Holder) {
        self.book_mut(holder).into_iter().for_each(Book::reopen);
    }

    /// Applies a change that may end the holder's ownership of a session.
    #[inline]
    fn change(&mut self, holder: Holder, index: Index, change: impl FnOnce(&mut Book<Id>)) {
        let Some(book) = self.books[holder.slot]
            .as_mut()
            .filter(|book| book.serial == holder.serial)
        else {
            return;
        };
        let was_owned = book.sessions[index.0].fate.is_owned();
        change(book);
        if was_owned && !book.sessions[index.0].fate.is_owned() {
            self.owners.remove(&book.sessions[index.0].id);
        }
    }

    pub fn session(&self, holder: Holder, index: Index) -> Option<&Session<Id>> {
        self.book(holder).map(|book| &book.sessions[index.0])
    }
}
