use session_test::prelude::*;

#[session_test(time_out = "5s")]
async fn mistyped() {}

fn main() {}
