use session_test::track;

struct NoClosure;

#[track(id = u64, creates(open), cleanup = "close")]
impl NoClosure {
    fn open(&self) -> u64 {
        1
    }
}

struct TooManyParameters;

#[track(id = u64, creates(open), cleanup = |manager, id, reason| ())]
impl TooManyParameters {
    fn open(&self) -> u64 {
        1
    }
}

struct CleanupNeedsMore;

#[track(id = u64, creates(open), cleanup = close)]
impl CleanupNeedsMore {
    fn open(&self) -> u64 {
        1
    }
    fn close(&self, _id: u64, _reason: &str) {}
}

struct ExistsWithoutId;

#[track(id = u64, creates(open), exists(is_empty))]
impl ExistsWithoutId {
    fn open(&self) -> u64 {
        1
    }
    fn is_empty(&self) -> bool {
        true
    }
}

struct ExistsGivesText;

#[track(id = u64, creates(open), exists(state))]
impl ExistsGivesText {
    fn open(&self) -> u64 {
        1
    }
    fn state(&self, _id: u64) -> String {
        String::new()
    }
}

struct ExistsIsAsync;

#[track(id = u64, creates(open, claims = 1_u64), exists = async |_manager, _id| true)]
impl ExistsIsAsync {
    fn open(&self) -> u64 {
        1
    }
}

struct SeesBoth;

#[track(id = u64, lists(ids), sees_own(count), sees_all(count))]
impl SeesBoth {
    fn ids(&self) -> Vec<u64> {
        Vec::new()
    }
    fn count(&self) -> usize {
        self.ids().len()
    }
}

struct Misspelt;

#[track(id = u64, creates(open), end_on_drop)]
impl Misspelt {
    fn open(&self) -> u64 {
        1
    }
}

struct OptionOfARole;

#[track(id = u64, closes(close), verify)]
impl OptionOfARole {
    fn close(&self, _id: u64) {}
}

struct NothingTracked;

#[track(id = u64)]
impl NothingTracked {}

fn main() {}
