use session_test::prelude::*;

#[session_test(flavor = "multi_thread", start_paused = true)]
async fn impossible() {}

fn main() {}
