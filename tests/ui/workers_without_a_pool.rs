use session_test::prelude::*;

#[session_test(worker_threads = 2)]
async fn impossible() {}

fn main() {}
