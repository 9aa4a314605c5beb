//! Creates in flight on an instance that nothing has named.
//!
//! The instance may be named before such a create returns, as when a plain test is at work while the
//! first session test starts. The create may then be given an id that a test has had.
//!
//! Each is listed with its place. But until the first session test starts, each is only counted in its
//! block, so that a program without such tests pays next to nothing.

use std::sync::atomic::Ordering;

use parking_lot::Mutex;

use super::block::{self, Block};
use super::instance::Instance;
use super::method::SessionId;
use super::place::{Place, Receiver};
use super::registry;

static LIST: Mutex<List> = Mutex::new(List {
    creates: Vec::new(),
    next_number: 0,
});

struct List {
    /// Oldest first.
    creates: Vec<(u64, Place)>,
    next_number: u64,
}

/// Is in flight until it is dropped.
pub(crate) struct UnplacedCreate {
    block: &'static Block,
    place: Place,
    /// `None` if it is only counted.
    number: Option<u64>,
}

/// One or more creates that were in flight at some moment.
#[derive(Clone, Copy)]
pub(crate) enum InFlight {
    Listed(u64),
    /// No further ones are counted once a test has started.
    CountedIn(&'static Block),
}

impl UnplacedCreate {
    pub fn begin(block: &'static Block, receiver: &Receiver) -> Self {
        let place = *receiver.identity();
        let number = Some(add_to_list(place));
        Self {
            block,
            place,
            number,
        }
    }

    /// For a create that begins before the first session test.
    #[inline]
    pub fn early(block: &'static Block, receiver: &Receiver) -> Self {
        block.early_creates.fetch_add(1, Ordering::SeqCst);
        Self {
            block,
            place: *receiver.identity(),
            number: None,
        }
    }

    /// If the instance has a name by now, tells its ledger that the id is no longer an earlier owner's.
    pub fn give_away<Id: SessionId>(&self, id: &Id) {
        let receiver = Receiver {
            itself: self.place,
            shared: None,
        };
        if let Some(found) = registry::find(&receiver, None) {
            found
                .instance
                .books_of_block(self.block)
                .lock()
                .ledger
                .give_away(id);
        }
    }
}

impl Drop for UnplacedCreate {
    #[inline]
    fn drop(&mut self) {
        match self.number {
            Some(number) => remove_from_list(number),
            None => _ = self.block.early_creates.fetch_sub(1, Ordering::SeqCst),
        }
    }
}

fn add_to_list(place: Place) -> u64 {
    let mut list = LIST.lock();
    let number = list.next_number;
    list.next_number += 1;
    list.creates.push((number, place));
    number
}

fn remove_from_list(number: u64) {
    let creates = &mut LIST.lock().creates;
    if let Some(position) = creates.iter().rposition(|(other, _)| *other == number) {
        creates.remove(position);
    }
}

/// Returns those that may be on this instance after all.
pub(crate) fn on(instance: &Instance) -> Vec<InFlight> {
    let listed = LIST.lock().creates.clone();
    let mut creates = Vec::new();
    for (number, place) in listed {
        if instance.is_at(&place) {
            creates.push(InFlight::Listed(number));
        }
    }
    for block in block::all() {
        let counted = InFlight::CountedIn(block);
        if !counted.has_ended() && instance.holders().iter().any(|holder| holder.is_for(block)) {
            creates.push(counted);
        }
    }
    creates
}

impl InFlight {
    pub fn has_ended(self) -> bool {
        match self {
            Self::Listed(number) => !LIST
                .lock()
                .creates
                .iter()
                .any(|(other, _)| *other == number),
            Self::CountedIn(block) => block.early_creates.load(Ordering::SeqCst) == 0,
        }
    }
}
