use session_test::prelude::*;

#[session_test]
async fn counts(_count: u32) {}

fn main() {}
