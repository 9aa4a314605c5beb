#![doc = include_str!("front_page.md")]

// The layers, from the top. Each imports only from those below it, and its `mod.rs` lists its files.
// A test starts in `runner/entry.rs`, and `runner/worker.rs` has what happens in each phase.

// All that generated code names.
#[doc(hidden)]
#[path = "macro_support/mod.rs"]
#[allow(
    missing_docs,
    missing_debug_implementations,
    reason = "only for generated code"
)]
pub mod __private;

// One test, from its place in the queue to its verdict.
#[allow(
    missing_docs,
    missing_debug_implementations,
    reason = "partly for generated code"
)]
mod runner;

// Who owns which session, and the protocol of a call.
#[allow(
    missing_docs,
    missing_debug_implementations,
    reason = "partly for generated code"
)]
mod proxy;

// Project dirs, waits, clocks, children and gates.
mod fixtures;

// What one test owns.
mod scope;

// Deadlines, and the threads that keep them.
mod supervisor;

// Failures and their wording.
mod report;

// What all tests of the process share.
mod process;

// System calls.
mod sys;

// Errors, text, durations and JSON.
mod util;

/// Makes a fixture from a function: `#[session_fixture(Name, options…)]`.
///
/// It declares the type `Name`, with the function's visibility. That is a [`Fixture`] which derefs to
/// the function's value. The value is `Send + Sync`, and need not be `Clone`. The function is sync or
/// async, and returns the value or a type that is spelled `Result<Value, …>`. Its parameters are
/// fixtures, whose needs it passes on.
///
/// | Option | One value for | Parameters |
/// |---|---|---|
/// | none | Each test | Any fixture |
/// | `shared` | The process | [`SharedScope`] and shared fixtures |
/// | `shared = "run"` | A whole nextest run, or else the process and the tests that it isolates. The value is a serde type | [`SharedScope`] and run-wide fixtures |
///
/// A shared fixture takes `runtime` and `slots = N`, as a [`#[shared]`](macro@session_proxy)
/// constructor does. `crate = path` names this crate where it is renamed or re-exported.
///
/// ```test_harness
/// use std::path::PathBuf;
/// use std::process::Command;
/// use session_test::{SharedScope, prelude::*};
///
/// #[session_fixture(Server, shared = "run")]
/// async fn server(scope: SharedScope) -> anyhow::Result<String> {
///     let mut command = Command::new("sh");
///     command.args(["-c", "echo listening on 4000; exec sleep 600"]);
///     let child = scope.child(command).must_stay_up().spawn()?;
///     let line = child.wait_for_line("listening").await?;
///     Ok(line.replace("listening on ", "localhost:"))
/// }
///
/// #[session_fixture(Config)]
/// fn config(server: Server, project: ProjectDir) -> PathBuf {
///     project.write("app.toml", format!("server = {:?}", *server))
/// }
///
/// #[session_test]
/// fn is_configured(config: Config, project: ProjectDir) {
///     assert_eq!(project.read(&*config), r#"server = "localhost:4000""#);
/// }
/// ```
pub use session_test_macros::session_fixture;

/// Declares a proxy: a stand-in for your manager that records what each test creates.
///
/// The [front page](crate) has an example. The block that gives `manager = Type` and `id = Type`
/// declares a new type, which is private unless it is written `pub impl`. That type is a
/// [`Fixture`] and a [`Proxy`], is `Clone + Send + Sync + Debug`, and derefs to the manager.
///
/// A method without a body forwards to the manager's method of that name. Any may be sync or
/// async, and return a value or a `Result`. **Calls that are not declared are not seen**, unless
/// the manager is [tracked](macro@track). A returned handle is never kept alive.
///
/// | Role | Meaning |
/// |---|---|
/// | `#[shared]` | Builds the one manager of the process. Options: `runtime`, `slots = N`, `external = url`. It may take a [`SharedScope`] and shared [fixtures](macro@session_fixture) |
/// | `#[per_test]` | Builds a manager for each test, from fixtures. With `owns_all`, listings are not cut, and teardown closes all that the first `#[lists]` method shows |
/// | `#[creates]` | On success the test owns the id that is returned, or that `id = \|value\| …` gives, or that the caller chose in `claims = expr`. If the future may be dropped in flight, add `shield` or `cancel_safe` |
/// | `#[closes]` | The session is gone. Its id is the first argument, or `id = expr`. Refused if it is another test's. With `verify`, `#[exists]` must then deny the session |
/// | `#[suspends]` | Guarded in the same way, but the session stays the test's |
/// | `#[uses]` | Guarded in the same way, and changes neither ownership nor history. It may repeat |
/// | `#[cleanup]` | `(&self, id: &Id)`: how teardown gets rid of a session, if not by the first `#[closes]` |
/// | `#[exists]` | `(&self, id) -> bool`: teardown skips sessions that are gone, and a claim skips those that were there |
/// | `#[lists]` | Cuts a collection down to this test's ids; `id = \|item\| …` for records |
/// | `#[exclusive]` | Affects every session, so it needs [`Exclusive`] |
/// | `#[audit]` | `(manager: &M) -> Vec<Id>`: at the end, fails if sessions appeared that no test created |
/// | `#[shutdown]` | `(manager: &M)`: stops the manager, after its test or at exit |
///
/// Further blocks, marked `#[session_proxy]` without types, add methods or implement the
/// manager's traits, so that middleware can be given the proxy. Put `#[async_trait]` below it.
/// `crate = path` names this crate where it is renamed or re-exported.
pub use session_test_macros::session_proxy;
/// Makes a function a test that owns what it creates.
///
/// The function is sync or async, returns any [`Termination`](std::process::Termination), and takes
/// any [fixtures](Fixture). An async body need not be `Send`. A sync body runs beside its runtime,
/// so blocking clients work in it.
///
/// | Option | Meaning |
/// |---|---|
/// | `flavor`, `worker_threads`, `start_paused`, `name` | As in `tokio::test`. `flavor = "shared"` is the process-long runtime |
/// | `timeout = "5s"` | Real time for set-up and body, not counting queueing. The default is 60 s |
/// | `teardown_timeout = "5s"` | Real time for each teardown step. The default is 10 s |
/// | `deny_task_panics` | Any panic in the test's tasks and threads fails it, even one that is caught |
/// | `deny_leaks` | A session that is still open when the body ends fails the test. Teardown closes it all the same |
/// | `lock = "name"` | Keeps out other tests that name it, in any process of this user. It may repeat |
/// | `isolate = "process"` | A process of its own, and nothing else. [`Env`] changes its real environment |
/// | `isolate` | A process of its own, with `HOME`, `TMPDIR` and the working directory in its project dir |
/// | `env(KEY = "value", OTHER = None, "a.b" = "1")` | Sets or removes real variables. Without `isolate = "process"`, it implies `isolate` |
/// | `crate = path` | This crate, where it is renamed or re-exported |
///
/// On an inline module, it makes every `#[test]`, `#[tokio::test]` and `#[session_test]` inside a
/// session test, at any depth, with its options as their defaults. Locks and variables add up.
///
/// `SESSION_TEST_TIMEOUT` replaces the default timeout (`0` turns every limit off),
/// `SESSION_TEST_TIMEOUT_SCALE` multiplies every limit, and `SESSION_TEST_KEEP` says whose project
/// dirs stay: `failed`, `always` or `never`.
///
/// ```test_harness
/// use std::time::Duration;
/// use session_test::prelude::*;
///
/// #[session_test(start_paused = true, timeout = "5s")]
/// async fn a_day_passes_at_once(clock: Clock) {
///     let start = clock.now();
///     tokio::time::sleep(Duration::from_secs(24 * 3600)).await;
///     assert_eq!(clock.now(), start + Duration::from_secs(24 * 3600));
/// }
/// ```
pub use session_test_macros::session_test;
/// [`session_test`](macro@session_test) under the name that rstest recognises.
pub use session_test_macros::session_test as test;
/// Sends calls on a manager itself to the test that holds a proxy of it.
///
/// Use it where handlers and workers create sessions on a manager in an `Arc` or a static. It goes on
/// an `impl` block of the manager, inherent or of a trait, under `cfg_attr` so that only test builds
/// have it. The proxy then needs only a constructor and a close.
///
/// ```test_harness
/// use std::sync::Mutex;
/// use session_test::prelude::*;
///
/// static LOGINS: Logins = Logins(Mutex::new(Vec::new()));
///
/// struct Logins(Mutex<Vec<String>>);
///
/// #[cfg_attr(test, session_test::track(id = String, creates(log_in), closes(log_out)))]
/// impl Logins {
///     fn log_in(&self, user: &str) -> String {
///         self.0.lock().unwrap().push(user.to_owned());
///         user.to_owned()
///     }
///
///     fn log_out(&self, user: &str) {
///         self.0.lock().unwrap().retain(|known| known != user);
///     }
/// }
///
/// #[session_proxy(manager = &'static Logins, id = String)]
/// impl Sessions {
///     #[shared]
///     fn start() -> &'static Logins { &LOGINS }
///     #[closes]
///     fn log_out(&self, user: &str);
/// }
///
/// #[session_test]
/// fn owns_what_a_handler_creates(sessions: Sessions, scope: Scope) {
///     let user = scope.unique("ada");
///     LOGINS.log_in(&user); // as a handler would, without the proxy
///     assert_eq!(Proxy::owned(&sessions), [user]);
/// }
/// ```
///
/// | Entry | Meaning |
/// |---|---|
/// | `id = Type` | The proxy's type of id |
/// | `role(method, options…)` | `creates`, `closes`, `suspends`, `uses`, `lists` or `exclusive`, with the options that it has on a [proxy](macro@session_proxy), except `shield`. Roles may repeat |
/// | `creates(method, owner = expr)` | If the text of `expr`, which is over the arguments, holds a running test's [`unique`](Scope::unique) name, the session is that test's, whoever calls |
/// | `instance = &*self.inner` | What the clones of a handle share. A `Clone` type needs it |
/// | `crate = path` | This crate, where it is renamed or re-exported |
///
/// A call is recorded, guarded and cut down as a declared one is, if its test holds a proxy whose
/// manager is this very instance, points to it, or holds it in a mutex. Any other call runs
/// untouched, except that a close is recorded for the session's owner. [`Proxy::list_all`] sees
/// past a tracked listing.
pub use session_test_macros::track;

pub use self::fixtures::child::{Child, ChildBuilder};
pub use self::fixtures::clock::{Clock, now};
pub use self::fixtures::env::Env;
pub use self::fixtures::gate::{Gate, Pass};
#[cfg(feature = "tracing")]
pub use self::fixtures::logs::Logs;
pub use self::fixtures::project_dir::ProjectDir;
pub use self::fixtures::shared::SharedScope;
pub use self::fixtures::wait::{
    Wait, WaitError, wait_for_entries, wait_for_file, wait_for_json, wait_for_removal, wait_until,
    wait_until_async,
};
#[cfg(feature = "tracing")]
pub use self::process::logs::LogRecord;
pub use self::proxy::{Event, Exclusive, Injection, Proxy};
pub use self::report::EventKind;
pub use self::scope::{Fixture, Needs, Outcome, Scope, Task, Thread};
pub use self::sys::Signal;
pub use self::util::error::{BoxError, Error};

/// What a [`Wait`] can wait for. These types are its parameter, and seldom need to be named.
pub mod condition {
    pub use crate::fixtures::child::FromChild;
    pub use crate::fixtures::gate::Reached;
    #[cfg(feature = "tracing")]
    pub use crate::fixtures::logs::Logged;
    pub use crate::fixtures::wait::{
        Answer, Condition, Containing, Content, Entries, Exists, Json, Matching, Removed, Until,
        UntilAsync,
    };
}

/// What most tests need: `use session_test::prelude::*;`.
///
/// It leaves out [`test`](macro@crate::test), which would hide the built-in attribute.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::{
        Clock, Exclusive, Fixture, ProjectDir, Proxy, Scope, inject, session_fixture,
        session_proxy, session_test, wait_for_entries, wait_for_file, wait_for_json,
        wait_for_removal, wait_until, wait_until_async,
    };
}
