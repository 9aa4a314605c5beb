use session_test::prelude::*;

#[session_test(isolate = "thread")]
fn unknown_kind() {}

#[session_test(env(MODE))]
fn no_value() {}

#[session_test(env("a=b" = "1"))]
fn bad_name() {}

#[session_test(timeuot = "1s")]
mod reported_once {
    #[test]
    fn first() {}

    #[test]
    fn second() {}
}

#[session_test(isolate = "process")]
mod on_another_runtime {
    #[test_log::test(tokio::test)]
    async fn would_not_be_isolated() {}
}

fn main() {}
