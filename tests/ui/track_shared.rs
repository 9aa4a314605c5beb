use session_test::track;

struct Other;
static OTHER: Other = Other;

struct OfAnotherType;

#[track(id = u64, shared = &OTHER, creates(open), closes(close))]
impl OfAnotherType {
    fn open(&self) -> u64 {
        1
    }
    fn close(&self, _id: u64) {}
}

struct NeverDropped;
static NEVER_DROPPED: NeverDropped = NeverDropped;

#[track(id = u64, shared = &NEVER_DROPPED, ends_on_drop, creates(open), closes(close))]
impl NeverDropped {
    fn open(&self) -> u64 {
        1
    }
    fn close(&self, _id: u64) {}
}

struct NeedsAReason;
static NEEDS_A_REASON: NeedsAReason = NeedsAReason;

#[track(id = u64, shared = &NEEDS_A_REASON, creates(open), closes(close, id = id))]
impl NeedsAReason {
    fn open(&self) -> u64 {
        1
    }
    fn close(&self, id: u64, _reason: &str) {
        let _ = id;
    }
}

struct WithoutValue;

#[track(id = u64, shared, creates(open))]
impl WithoutValue {
    fn open(&self) -> u64 {
        1
    }
}

fn main() {}
