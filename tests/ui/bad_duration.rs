use session_test::prelude::*;

#[session_test(timeout = "5 parsecs")]
async fn far() {}

fn main() {}
