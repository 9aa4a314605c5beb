use session_test::prelude::*;

#[session_test(flavor = "multi-thread")]
async fn mistyped() {}

fn main() {}
