use session_test::prelude::*;

#[session_test(nonsense, timeout = 5)]
fn twice_wrong() {}

fn main() {}
