use session_test::prelude::*;

#[session_test]
#[tokio::test]
async fn twice() {}

fn main() {}
