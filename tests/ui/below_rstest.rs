use session_test::prelude::*;

#[session_test]
#[rstest::rstest]
#[case(1)]
async fn cases(#[case] _number: u32) {}

fn main() {}
