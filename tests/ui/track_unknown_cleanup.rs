use session_test::track;

#[track(id = u64, creates, cleanup = no_such_function)]
fn open() -> u64 {
    1
}

fn main() {
    open();
}
