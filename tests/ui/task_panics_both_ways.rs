use session_test::session_test;

#[session_test(allow_task_panics, deny_task_panics)]
fn undecided() {}

fn main() {}
