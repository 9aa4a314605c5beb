//! The attribute on a module.

use std::env;
use std::process::Command;

use session_test::prelude::*;

#[track_caller]
fn assert_mode(mode: &str) {
    let test = Scope::current().unwrap().test_name().to_owned();
    assert!(env::args().any(|argument| argument == test));
    assert_eq!(env::var("MODE").unwrap(), mode);
}

#[session_test(
    isolate = "process",
    env(MODE = "outer", KEPT = "1"),
    flavor = "multi_thread",
    worker_threads = 3
)]
mod all {
    use rstest::rstest;
    use session_test::prelude::*;
    use test_case::test_case;
    use tokio::runtime::{Handle, RuntimeFlavor};

    use super::assert_mode;

    #[test]
    fn plain() {
        assert_mode("outer");
        assert_eq!(Handle::current().metrics().num_workers(), 3);
    }

    #[should_panic(expected = "boom")]
    #[test]
    fn panics() {
        assert_mode("outer");
        panic!("boom");
    }

    #[tokio::test(start_paused = true)]
    async fn tokios() {
        assert_mode("outer");
        tokio::time::advance(std::time::Duration::from_secs(1)).await;
    }

    #[session_test(env(MODE = "own"), flavor = "current_thread")]
    async fn ours(_scope: Scope) {
        assert_mode("own");
        assert_eq!(std::env::var("KEPT").unwrap(), "1");
        assert_eq!(
            Handle::current().runtime_flavor(),
            RuntimeFlavor::CurrentThread
        );
    }

    #[cfg_attr(all(), test)]
    fn conditional() {
        assert_mode("outer");
    }

    #[rstest]
    #[case(1)]
    #[case(2)]
    fn cases(#[case] _number: u8) {
        assert_mode("outer");
    }

    #[rstest]
    #[case(1)]
    #[tokio::test]
    async fn async_cases(#[case] _number: u8) {
        assert_mode("outer");
    }

    #[test_case(1)]
    fn other_cases(_number: u8) {
        assert_mode("outer");
    }

    macro_rules! generate {
        ($name:ident) => {
            #[test]
            fn $name() {
                assert_mode("outer");
            }
        };
    }

    generate!(generated);

    macro_rules! generate_with_body {
        ($body:block) => {
            #[test]
            fn before_a_module() $body

            mod after_a_body {
                #[test]
                fn plain() {
                    super::assert_mode("outer");
                }
            }
        };
    }

    generate_with_body!({ assert_mode("outer") });

    mod deep {
        #[test]
        fn plain() {
            super::assert_mode("outer");
        }

        #[session_test::session_test(env(MODE = "inner"))]
        mod deeper {
            #[test]
            fn plain() {
                super::super::assert_mode("inner");
            }
        }
    }
}

#[test]
fn each_is_listed_once() {
    let mut command = Command::new(env::current_exe().unwrap());
    let listed = command.args(["--list", "modules::all::"]).output().unwrap();
    let listed = String::from_utf8(listed.stdout).unwrap();
    assert!(listed.ends_with("\n14 tests, 0 benchmarks\n"), "{listed}");
}

#[session_test(isolate = "process", env(MODE = "renamed"))]
mod renamed {
    use tokio::test as async_test;
    use tokio::{test as other_test, time};

    use super::assert_mode;

    #[async_test]
    async fn an_alias() {
        assert_mode("renamed");
    }

    #[other_test(start_paused = true)]
    async fn an_alias_with_options() {
        assert_mode("renamed");
        time::advance(time::Duration::from_secs(1)).await;
    }

    #[cfg_attr(all(), cfg_attr(unix, tokio::test))]
    async fn a_nested_cfg_attr() {
        assert_mode("renamed");
    }

    #[tokio::main(flavor = "current_thread")]
    async fn no_test() -> u8 {
        7
    }

    #[test]
    fn a_function_with_an_unknown_attribute_works() {
        assert_eq!(std::thread::spawn(no_test).join().unwrap(), 7);
    }
}

use tokio::test as imported_outside;

#[session_test(isolate = "process")]
mod unreached {
    use super::*;

    #[imported_outside]
    #[ignore = "a subject"]
    async fn escapes() {}

    #[cfg_attr(test, inline)]
    pub fn a_helper_may_have_the_name_of_a_test_outside() -> u8 {
        7
    }
}

#[test]
fn a_helper_may_have_the_name_of_a_test_outside() {
    assert_eq!(unreached::a_helper_may_have_the_name_of_a_test_outside(), 7);
}

#[test]
fn a_test_that_a_module_cannot_reach_fails() {
    for threads in ["--test-threads=1", "--test-threads=2"] {
        let launch = session_test_tests::Sandbox::new().launch(&["modules::unreached::escapes"]);
        session_test_tests::assert_has(
            launch.arg(threads).run().failure(),
            "cannot reach this test",
        );
    }
}
