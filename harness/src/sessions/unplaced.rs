//! Creates in flight on an instance that nothing has named.
//!
//! The instance may be named before such a create returns, as when a plain test is at work while the
//! first session test starts. The create may then be given an id that a test has had.
//!
//! Each is listed with its place. But until the first session test starts, an [`EarlyCreate`] will do.

use parking_lot::Mutex;

use super::block::{self, Block};
use super::early::{self, EarlyCreate};
use super::id::Id;
use super::instance::Instance;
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

/// A create that is in flight until this is dropped.
pub(crate) struct UnplacedCreate {
    block: &'static Block,
    place: Place,
    _mark: Mark,
}

#[expect(dead_code, reason = "each is kept for its drop")]
enum Mark {
    Listed(Entry),
    Early(EarlyCreate),
}

/// The number of a create in the list.
struct Entry(u64);

/// One or more creates that were in flight at some moment.
#[derive(Clone, Copy)]
pub(crate) enum InFlight {
    Listed(u64),
    /// No further ones begin once a test has started.
    EarlyIn(&'static Block),
}

impl UnplacedCreate {
    pub fn begin(block: &'static Block, receiver: &Receiver) -> Self {
        let place = *receiver.identity();
        Self {
            block,
            place,
            _mark: Mark::Listed(Entry::add(place)),
        }
    }

    /// For a create that begins before the first session test.
    #[inline]
    pub fn early(block: &'static Block, receiver: &Receiver) -> Self {
        let place = *receiver.identity();
        let mark = match EarlyCreate::begin(block) {
            Some(create) => Mark::Early(create),
            None => Mark::Listed(Entry::add(place)),
        };
        Self {
            block,
            place,
            _mark: mark,
        }
    }

    /// If the instance has a name by now, tells its ledger that the id is no longer an earlier owner's.
    pub fn forget_owner(&self, id: &Id) {
        let receiver = Receiver {
            itself: self.place,
            shared: None,
        };
        if let Some(found) = registry::find(&receiver, None) {
            found
                .instance
                .books_of_block(self.block, id.value_type())
                .lock()
                .ledger
                .forget_owner(id);
        }
    }
}

impl Entry {
    fn add(place: Place) -> Self {
        let mut list = LIST.lock();
        let number = list.next_number;
        list.next_number += 1;
        list.creates.push((number, place));
        Self(number)
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let creates = &mut LIST.lock().creates;
        if let Some(position) = creates.iter().rposition(|(number, _)| *number == self.0) {
            creates.remove(position);
        }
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
        if early::has_any_in(block) && instance.holders().iter().any(|holder| holder.is_for(block))
        {
            creates.push(InFlight::EarlyIn(block));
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
            Self::EarlyIn(block) => !early::has_any_in(block),
        }
    }
}
