//! The program's own logging beside `Logs`.

use std::fmt::Debug;
use std::thread;

use session_test::Logs;
use session_test::prelude::*;
use session_test_tests::subject::log;
use session_test_tests::{Sandbox, assert_has};
use tracing::field::Field;
use tracing::{Dispatch, Event, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

/// Writes to the sandbox's log, as a logger and as a layer.
struct Own;

impl ::log::Log for Own {
    fn enabled(&self, metadata: &::log::Metadata<'_>) -> bool {
        metadata.target() == "shop"
    }

    fn log(&self, record: &::log::Record<'_>) {
        if record.target() == "shop" {
            log(record.args());
        }
    }

    fn flush(&self) {}
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Own {
    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        let spans = context.event_scope(event).into_iter().flatten();
        let spans: Vec<_> = spans.map(|span| span.name()).collect();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            if field.name() == "message" {
                log(format!("{spans:?} {value:?}"));
            }
        });
    }
}

fn one_by_one(subjects: &[&str]) -> session_test_tests::Outcome {
    let subjects: Vec<_> = subjects
        .iter()
        .map(|name| format!("logging::{name}"))
        .collect();
    let subjects: Vec<_> = subjects.iter().map(String::as_str).collect();
    Sandbox::new().launch(&subjects).one_at_a_time().run()
}

#[test]
#[ignore = "a subject"]
fn a_installs_a_logger() {
    ::log::set_logger(&Own).unwrap();
    ::log::set_max_level(::log::LevelFilter::Info);
}

#[session_fixture(Number, shared)]
fn number() -> u32 {
    7
}

#[session_test(flavor = "shared")]
#[ignore = "a subject"]
async fn b_takes_something_shared(_number: Number) {
    assert!(!tracing::dispatcher::has_been_set());
}

#[session_test]
#[ignore = "a subject"]
fn b_takes_logs(logs: Logs) {
    tracing::warn!(target: "shop", "captured");
    assert_has(logs.text(), "captured");
}

#[test]
#[ignore = "a subject"]
fn c_uses_tracing() {
    let _span = tracing::info_span!(target: "shop", "request", id = 7).entered();
    tracing::warn!(target: "shop", user = "ada", "full");
    tracing::debug!(target: "shop", "too fine");
}

#[test]
fn tracing_still_reaches_the_programs_logger() {
    let lines = ["captured", "request; id=7", "full user=\"ada\""];
    one_by_one(&[
        "a_installs_a_logger",
        "b_takes_something_shared",
        "c_uses_tracing",
    ])
    .passed()
    .logged(&lines[1..]);
    let run = one_by_one(&["a_installs_a_logger", "b_takes_logs", "c_uses_tracing"]);
    assert_has(
        &run.passed().logged(&lines).stderr,
        "`Logs` sees no records of the `log` crate",
    );
}

#[session_test]
#[ignore = "a subject"]
fn c_installs_a_logger() {
    ::log::set_logger(&Own).unwrap();
}

#[test]
fn a_later_logger_is_kept_out_only_by_logs_and_the_report_says_so() {
    one_by_one(&["c_installs_a_logger", "b_takes_something_shared"]).passed();
    one_by_one(&["c_installs_a_logger", "b_takes_logs"]).says("call `try_init()`");
}

fn filtering_subscriber() -> impl Subscriber + Send + Sync {
    let filter: Targets = "info,shop=debug,noisy=off".parse().unwrap();
    tracing_subscriber::registry().with(filter).with(Own)
}

#[test]
#[ignore = "a subject"]
fn a_installs_a_subscriber() {
    filtering_subscriber().init();
}

#[session_test]
#[ignore = "a subject"]
fn b_uses_log(logs: Logs) {
    ::log::debug!(target: "shop", "wanted");
    ::log::info!(target: "noisy", "turned off");
    assert_eq!(logs.records().len(), 2);
}

#[test]
#[ignore = "a subject"]
fn c_has_its_own_level() {
    assert_eq!(::log::max_level(), ::log::LevelFilter::Debug);
}

#[test]
fn a_record_is_filtered_by_its_own_target() {
    one_by_one(&[
        "a_installs_a_subscriber",
        "b_uses_log",
        "c_has_its_own_level",
    ])
    .passed()
    .logged(&["[] wanted"]);
}

#[session_test]
#[ignore = "a subject"]
fn installs_a_subscriber_long_after_making_it(_logs: Logs) {
    let subscriber = Dispatch::new(filtering_subscriber());
    for _ in 0..100 {
        tracing::info!("before");
    }
    tracing::dispatcher::set_global_default(subscriber).unwrap();
    tracing::info_span!("request").in_scope(|| tracing::info!("after"));
}

#[test]
fn a_new_global_subscriber_misses_nothing() {
    one_by_one(&["installs_a_subscriber_long_after_making_it"])
        .passed()
        .logged(&["[\"request\"] after"]);
}

#[session_test]
#[ignore = "a subject"]
fn b_has_spans_that_are_filtered_out(logs: Logs) {
    let outer = tracing::info_span!("outer", user = "ada").entered();
    let fine = tracing::trace_span!("fine", step = 1).entered();
    tracing::info!("inside");
    let current = tracing::Span::current();
    thread::spawn(move || current.in_scope(|| tracing::info!("elsewhere")))
        .join()
        .unwrap();
    tracing::info_span!(parent: &fine, "child").in_scope(|| tracing::info!("below"));
    drop((fine, outer));

    let fields =
        |record: &session_test::LogRecord| format!("{:?}", record.fields().collect::<Vec<_>>());
    let all: Vec<_> = logs.records().iter().map(fields).collect();
    assert_eq!(all, [r#"[("step", "1"), ("user", "ada")]"#; 2]);
}

#[test]
fn it_gets_only_the_spans_that_it_wants() {
    one_by_one(&[
        "a_installs_a_subscriber",
        "b_has_spans_that_are_filtered_out",
    ])
    .passed()
    .logged(&[
        r#"["outer"] inside"#,
        r#"["outer"] elsewhere"#,
        r#"["child"] below"#,
    ]);
}
