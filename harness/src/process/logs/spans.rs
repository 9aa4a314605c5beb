//! The fields of the spans that have been made while events were being captured.
//!
//! A span has the id that the global subscriber has given it. If that does not want it, it is *private*.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::iter;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tracing_core::Metadata;
use tracing_core::span::{Attributes, Current, Id, Record};

use super::buffer::LogBuffer;
use super::record::Fields;

/// No registry gets as far as this.
const FIRST_PRIVATE_ID: u64 = u64::MAX << 40;
/// Tasks that each spawn the next make a chain of spans without end. It starts anew after this many.
const MOST_NESTED: usize = 100;

static OPEN: Mutex<BTreeMap<u64, Open>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// The innermost comes last.
    static ENTERED: RefCell<Vec<Id>> = const { RefCell::new(Vec::new()) };
}

struct Open {
    span: Arc<Span>,
    /// It stays at 1 if the global subscriber does the counting.
    handles: usize,
    buffer: Weak<LogBuffer>,
}

struct Span {
    metadata: &'static Metadata<'static>,
    parent: Option<Arc<Span>>,
    fields: Mutex<Fields>,
}

pub(super) fn private_id() -> Id {
    static NEXT: AtomicU64 = AtomicU64::new(FIRST_PRIVATE_ID);
    Id::from_u64(NEXT.fetch_add(1, Ordering::Relaxed))
}

pub(super) fn is_private(id: &Id) -> bool {
    id.into_u64() >= FIRST_PRIVATE_ID
}

pub(super) fn open(id: &Id, attributes: &Attributes<'_>, buffer: &Arc<LogBuffer>) {
    let mut fields = Fields::default();
    attributes.record(&mut fields);
    let parent = parent(attributes.parent(), attributes.is_contextual());
    let span = Span {
        metadata: attributes.metadata(),
        parent: parent.filter(|parent| parent.outwards().count() < MOST_NESTED),
        fields: Mutex::new(fields),
    };
    let open = Open {
        span: Arc::new(span),
        handles: 1,
        buffer: Arc::downgrade(buffer),
    };
    OPEN.lock().insert(id.into_u64(), open);
}

pub(super) fn record(id: &Id, values: &Record<'_>) {
    let Some(span) = find(id) else { return };
    // A value's `Debug` may log, and so must not run under the lock.
    let mut fields = Fields::default();
    values.record(&mut fields);
    span.fields.lock().update(fields);
}

pub(super) fn enter(id: &Id) {
    let _ = ENTERED.try_with(|entered| entered.borrow_mut().push(id.clone()));
}

pub(super) fn exit(id: &Id) {
    let _ = ENTERED.try_with(|entered| {
        let mut entered = entered.borrow_mut();
        if let Some(position) = entered.iter().rposition(|other| other == id) {
            entered.remove(position);
        }
    });
}

pub(super) fn add_handle(id: &Id) -> Id {
    if let Some(open) = OPEN.lock().get_mut(&id.into_u64()) {
        open.handles += 1;
    }
    id.clone()
}

/// Returns true if that was the last.
pub(super) fn drop_handle(id: &Id) -> bool {
    let mut all = OPEN.lock();
    if let Some(open) = all.get_mut(&id.into_u64())
        && open.handles > 1
    {
        open.handles -= 1;
        return false;
    }
    all.remove(&id.into_u64());
    true
}

/// The global subscriber may close a span on a thread that is not routed, and that is not seen here.
pub(crate) fn forget_spans_of_ended_tests() {
    OPEN.lock().retain(|_, open| open.buffer.strong_count() > 0);
}

pub(super) fn current_private() -> Current {
    if let Some(id) = innermost().filter(is_private)
        && let Some(span) = find(&id)
    {
        return Current::new(id, span.metadata);
    }
    Current::none()
}

/// Returns the fields of the spans around an event, from the innermost on.
pub(super) fn fields_around(explicit_parent: Option<&Id>, is_contextual: bool) -> Fields {
    let mut fields = Fields::default();
    if let Some(parent) = parent(explicit_parent, is_contextual) {
        for span in parent.outwards() {
            fields.0.extend_from_slice(&span.fields.lock().0);
        }
    }
    fields
}

fn parent(explicit: Option<&Id>, is_contextual: bool) -> Option<Arc<Span>> {
    if is_contextual {
        find(&innermost()?)
    } else {
        find(explicit?)
    }
}

fn innermost() -> Option<Id> {
    ENTERED
        .try_with(|entered| entered.borrow().last().cloned())
        .ok()?
}

fn find(id: &Id) -> Option<Arc<Span>> {
    Some(Arc::clone(&OPEN.lock().get(&id.into_u64())?.span))
}

impl Span {
    fn outwards(&self) -> impl Iterator<Item = &Self> {
        iter::successors(Some(self), |span| span.parent.as_deref())
    }
}
