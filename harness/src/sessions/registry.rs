//! The named instances of the process, by address.
//!
//! A holder keeps its instance alive for as long as it is here, so no address can have been reused.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use tokio::runtime;

use super::block::{self, Access, Block, Located};
use super::instance::{Holder, Instance, Keeper, Pointer};
use super::place::{Place, Receiver};
use crate::scope::Scope;

/// None of the user's code runs under this lock.
static BY_ADDRESS: RwLock<BTreeMap<usize, Vec<Entry>>> = RwLock::new(BTreeMap::new());
/// The types for which a generic block's methods have been called. Only such a call knows the type.
static GENERIC_TYPES: RwLock<Vec<(&'static Block, &'static Access)>> = RwLock::new(Vec::new());
/// This is held while a holder is added or a generic type is learnt, so that each meets the other.
static NAMING: Mutex<()> = Mutex::new(());

struct Entry {
    place: Place,
    named: Named,
}

/// A holder, and the instance that it leads to.
#[derive(Clone)]
pub(crate) struct Named {
    pub instance: Arc<Instance>,
    pub holder: Arc<Holder>,
}

/// The instance that a tracked method was called on.
pub(crate) struct Callee {
    pub instance: Arc<Instance>,
    /// Whether it is in a lock, which the caller therefore holds.
    pub is_locked: bool,
}

/// Returns each block with the way to reach its manager, where there is one.
pub(crate) fn accesses() -> Vec<(&'static Block, &'static Access)> {
    let mut accesses = Vec::new();
    for block in block::all() {
        accesses.extend(block.access.map(|access| (*block, access)));
    }
    accesses.extend_from_slice(&GENERIC_TYPES.read());
    accesses
}

/// Returns the first level of the pointer in which `access` finds its manager.
pub(crate) fn locate(pointer: &Pointer, access: &Access) -> Option<(usize, Located)> {
    let locate = access.locate?;
    let mut levels = pointer.levels().into_iter().enumerate();
    levels.find_map(|(depth, level)| Some((depth, locate(level.value?)?)))
}

/// Names the instance that the pointer leads to. If another holder has named it, both share its books.
pub(crate) fn add(pointer: Pointer, keeper: Keeper, aliases: &[Place]) -> Named {
    // A lazy value starts here, and may call tracked methods as it does.
    let levels = pointer
        .levels()
        .map(|level| (level.place, level.is_pointer));
    let _naming = NAMING.lock();

    // Most telling first. An `Arc`, or a handle, is one of many values that lead to the instance.
    let mut places = Vec::new();
    for (_, access) in accesses() {
        places.extend(locate(&pointer, access).map(|(_, located)| located.place));
    }
    for (place, _) in &levels {
        if block::all().iter().any(|block| block.may_be_for(place)) {
            places.push(*place);
        }
    }
    places.extend_from_slice(aliases);
    if places.is_empty() {
        let pointee = levels.iter().find(|(_, is_pointer)| !is_pointer);
        // Without a size, two values that nothing tracks cannot be shown to be one manager.
        places.extend(
            pointee
                .map(|(place, _)| *place)
                .filter(|place| place.address != 0),
        );
    }
    let mut distinct: Vec<Place> = Vec::new();
    for place in places {
        if !distinct.iter().any(|known| known.is(&place)) {
            distinct.push(place);
        }
    }

    let mut by_address = BY_ADDRESS.write();
    let known = distinct.first().and_then(|identity| {
        let entries = by_address.get(&identity.address)?;
        entries.iter().find(|entry| entry.place.is(identity))
    });
    let named = Named {
        instance: known
            .map(|entry| Arc::clone(&entry.named.instance))
            .unwrap_or_default(),
        holder: Arc::new(Holder {
            pointer,
            keeper,
            places: Mutex::default(),
            view: Default::default(),
        }),
    };
    named.instance.add_holder(&named.holder);
    for place in distinct {
        insert(&mut by_address, place, &named);
    }
    named
}

fn insert(by_address: &mut BTreeMap<usize, Vec<Entry>>, place: Place, named: &Named) {
    named.holder.places.lock().push(place);
    let named = named.clone();
    by_address
        .entry(place.address)
        .or_default()
        .push(Entry { place, named });
}

/// The caller still has the holder, so the user's value is not dropped here.
pub(crate) fn remove(named: &Named) {
    let is_it = |holder: &Arc<Holder>| Arc::ptr_eq(holder, &named.holder);
    let _naming = NAMING.lock();
    let mut by_address = BY_ADDRESS.write();
    for place in named.holder.places.lock().iter() {
        if let Some(entries) = by_address.get_mut(&place.address) {
            entries.retain(|entry| !is_it(&entry.named.holder));
            if entries.is_empty() {
                by_address.remove(&place.address);
            }
        }
    }
    named
        .instance
        .holders
        .lock()
        .retain(|holder| !is_it(holder));
}

/// Looks for a generic block's type in all that has been named before its first call.
pub(crate) fn learn(block: &'static Block, access: &'static Access) {
    let is_known = || {
        GENERIC_TYPES
            .read()
            .iter()
            .any(|(_, known)| ptr::eq(*known, access))
    };
    if is_known() {
        return;
    }
    let _naming = NAMING.lock();
    if is_known() {
        return;
    }
    let mut candidates = Vec::new();
    for entry in BY_ADDRESS.read().values().flatten() {
        candidates.push(entry.named.clone());
    }
    for named in &candidates {
        if let Some((_, Located { place, .. })) = locate(&named.holder.pointer, access)
            && !named
                .holder
                .places
                .lock()
                .iter()
                .any(|known| known.is(&place))
        {
            insert(&mut BY_ADDRESS.write(), place, named);
        }
    }
    GENERIC_TYPES.write().push((block, access));
}

/// Returns the named instance that the receiver is. If it is several, that of `test` comes first.
#[inline]
pub(crate) fn find(receiver: &Receiver, test: Option<&Scope>) -> Option<Callee> {
    let by_address = BY_ADDRESS.read();
    let mut found: Option<Callee> = None;
    for place in [&receiver.itself].into_iter().chain(&receiver.shared) {
        let nearby = by_address.range(place.earliest_lock()..=place.address);
        for entry in nearby.flat_map(|(_, entries)| entries) {
            let Named { instance, holder } = &entry.named;
            let is_wanted = match &found {
                Some(found) if Arc::ptr_eq(&found.instance, instance) => false,
                Some(_) => test.is_some_and(|test| holder.is_held_by(test)),
                None => true,
            };
            if !is_wanted {
                continue;
            }
            let is_itself = entry.place.is(place);
            if is_itself || entry.place.is_lock_around(place) {
                found = Some(Callee {
                    instance: Arc::clone(instance),
                    is_locked: !is_itself,
                });
            }
        }
    }
    found
}

/// Returns the name of a shared manager on which code in this runtime has a session open for no test.
pub(crate) fn shared_manager_used_by(runtime: runtime::Id) -> Option<&'static str> {
    let mut instances = Vec::new();
    for entry in BY_ADDRESS.read().values().flatten() {
        instances.push(Arc::clone(&entry.named.instance));
    }
    for books in instances.iter().flat_map(|instance| instance.all_books()) {
        let ledger = &books.lock().ledger;
        let mut sessions = ledger.unowned();
        if sessions.any(|(_, session)| session.creator.runtime == Some(runtime)) {
            return Some(books.name);
        }
    }
    None
}
