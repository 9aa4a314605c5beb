//! A file of many one-session tests, written for the harness and for each peer.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, Result};

use crate::pairs::{alternate, print_row};
use crate::scratch::{Package, harness, output, seconds, time_tests};

const TESTS: usize = 1_000;

/// A way to write the file. `NAME` in `test` stands for each test's name.
#[derive(Clone, Copy)]
struct Style {
    name: &'static str,
    preamble: &'static str,
    test: &'static str,
}

const OURS: Style = Style {
    name: "ours",
    preamble: "
        use session_test::prelude::*;
        #[session_proxy(manager = Manager, id = u64)]
        impl Sessions {
            #[shared] fn default() -> Manager;
            #[creates] async fn open(&self) -> u64;
            #[closes] async fn close(&self, id: u64);
        }",
    test: "#[session_test] async fn NAME(sessions: Sessions) { let id = sessions.open().await; assert!(id < u64::MAX); }",
};

const TOKIO: Style = Style {
    name: "tokio_test",
    preamble: "",
    test: "#[tokio::test] async fn NAME() { let id = MANAGER.open().await; assert!(id < u64::MAX); MANAGER.close(id).await; }",
};

/// The least that a harness can cost if a body that blocks is to fail alone.
const THREADED: Style = Style {
    name: "thread_per_test",
    preamble: "",
    test: "#[test] fn NAME() {
               #[tokio::main(flavor = \"current_thread\")]
               async fn body() { let id = MANAGER.open().await; assert!(id < u64::MAX); MANAGER.close(id).await; }
               std::thread::Builder::new().name(\"NAME\".into()).spawn(body).unwrap().join().unwrap();
           }",
};

const RSTEST: Style = Style {
    name: "rstest_guard",
    preamble: "
        struct Guard(u64);
        impl Drop for Guard {
            fn drop(&mut self) {
                let mut context = std::task::Context::from_waker(std::task::Waker::noop());
                assert!(std::pin::pin!(MANAGER.close(self.0)).poll(&mut context).is_ready());
            }
        }
        #[rstest::fixture] async fn session() -> Guard { Guard(MANAGER.open().await) }",
    test: "#[rstest::rstest] #[tokio::test] #[timeout(std::time::Duration::from_secs(60))]
           async fn NAME(#[future(awt)] session: Guard) { assert!(session.0 < u64::MAX); }",
};

const TEST_CONTEXT: Style = Style {
    name: "test_context_teardown",
    preamble: "
        struct Session(u64);
        impl test_context::AsyncTestContext for Session {
            async fn setup() -> Self { Self(MANAGER.open().await) }
            async fn teardown(self) { MANAGER.close(self.0).await }
        }",
    test: "#[test_context::test_context(Session)] #[tokio::test] async fn NAME(session: &mut Session) { assert!(session.0 < u64::MAX); }",
};

struct Suites(Package);

impl Suites {
    fn new() -> Result<Self> {
        let peers = "tokio = { version = \"1\", features = [\"full\"] }\nrstest = \"0.29\"\ntest-context = \"0.5\"\n";
        let package = Package::new("suites", &(harness(&[]) + peers))?;
        let global = "pub static MANAGER: std::sync::LazyLock<Manager> = std::sync::LazyLock::new(Manager::default);\n";
        package.write(
            "src/lib.rs",
            &[include_str!("../../../benches/micro/manager.rs"), global].concat(),
        )?;
        Ok(Self(package))
    }

    fn build(&self, style: Style, tests: usize) -> Result<PathBuf> {
        let target = format!("{}_{tests}", style.name);
        let functions: String = (0..tests)
            .map(|number| style.test.replace("NAME", &format!("test_{number}")) + "\n")
            .collect();
        self.0.write(
            &format!("tests/{target}.rs"),
            &format!("use suites::*;\n{}\n{functions}", style.preamble),
        )?;
        self.0.build(&["--test", &target])
    }
}

pub fn run() -> Result<()> {
    let suites = Suites::new()?;
    let [tokio, ours, rstest] = [
        suites.build(TOKIO, TESTS)?,
        suites.build(OURS, TESTS)?,
        suites.build(RSTEST, TESTS)?,
    ];
    let threaded = suites.build(THREADED, TESTS)?;
    let optimise = ["--config", "profile.dev.package.session-test.opt-level=2"];
    let optimised = suites
        .0
        .build(&[["--test", &format!("{}_{TESTS}", OURS.name)], optimise].concat())?;
    let [ours, optimised, threaded, rstest] = alternate(
        31,
        &tokio,
        [&ours, &optimised, &threaded, &rstest],
        |binary| time_tests(binary, &["--test-threads=2"], TESTS),
    )?;
    ours.print_ratio("run 1,000 tests, against tokio::test", None);
    optimised.print_ratio("  with the harness built at opt-level 2", None);
    threaded.print_ratio("  tokio alone, with a thread for each body", None);
    rstest.print_ratio("  rstest with a timeout and a guard", None);
    Ok(())
}

pub fn instructions() -> Result<()> {
    let suites = Suites::new()?;
    let profile = suites.0.0.join("callgrind.out");
    let count = |style| {
        let mut callgrind = Command::new("valgrind");
        callgrind.arg("--tool=callgrind");
        callgrind.arg(format!("--callgrind-out-file={}", profile.display()));
        callgrind.arg(suites.build(style, TESTS)?);
        output(callgrind.args(["--quiet", "--test-threads=2"]))?;
        let text = fs::read_to_string(&profile)?;
        let total = text.lines().find_map(|line| line.strip_prefix("totals: "));
        anyhow::Ok(total.context("callgrind gave no total")?.parse::<f64>()?)
    };
    let tokio = count(TOKIO)?;
    let ours = count(OURS)?;
    let shown = [ours, tokio].map(|count| format!("{:.0}M", count / 1e6));
    let work = "instructions of 1,000 tests, against tokio::test";
    print_row(work, shown, ours / tokio, "x", Some(2.1));
    Ok(())
}

pub fn rebuild() -> Result<()> {
    let suites = Suites::new()?;
    let peers = [OURS, RSTEST, TEST_CONTEXT];
    peers
        .into_iter()
        .chain([TOKIO])
        .try_for_each(|style| suites.build(style, TESTS).map(drop))?;
    let [ours, rstest, test_context] = alternate(5, TOKIO, peers, |style| {
        File::open(suites.0.0.join(format!("tests/{}_{TESTS}.rs", style.name)))?
            .set_modified(SystemTime::now())?;
        seconds(|| suites.build(style, TESTS))
    })?;
    ours.print_ratio("rebuild them, against tokio::test", Some(1.05));
    rstest.print_ratio("  rstest", None);
    test_context.print_ratio("  test-context", None);
    Ok(())
}

pub fn scale() -> Result<()> {
    let suites = Suites::new()?;
    let (few, many) = (suites.build(OURS, TESTS)?, suites.build(OURS, 10 * TESTS)?);
    let [pairs] = alternate(
        7,
        (&few, TESTS),
        [(&many, 10 * TESTS)],
        |(binary, tests)| time_tests(binary, &["--test-threads=2"], tests),
    )?;
    pairs.print_ratio("run 10,000 tests, against 1,000", Some(12.0));
    Ok(())
}
