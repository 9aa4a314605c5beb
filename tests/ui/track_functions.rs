use session_test::track;

#[track(id = u64, shared = &(), creates)]
fn with_shared() -> u64 {
    1
}

#[track(id = u64, instance = self, creates)]
fn with_instance() -> u64 {
    1
}

#[track(id = u64, ends_on_drop, creates)]
fn with_ends_on_drop() -> u64 {
    1
}

#[track(id = u64)]
fn without_a_role() -> u64 {
    1
}

struct Logins;

impl Logins {
    #[track(id = u64, creates)]
    fn open(&self) -> u64 {
        1
    }
}

fn main() {}
