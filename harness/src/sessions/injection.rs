//! Faults that a test injects into its own calls.

use std::any::{Any, TypeId, type_name};
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fmt, mem, thread};

use parking_lot::Mutex;
use tokio::runtime::Handle;

use crate::fixtures::gate::Gate;
use crate::process::alarm;
use crate::report::Failure;
use crate::scope::Scope;
use crate::util::error::Error;

/// Injects a fault into this test's next call of a declared method: `inject!(proxy, method)`.
///
/// It returns an [`Injection`], which says what the fault is. Other tests that share the manager
/// are not affected. A method that is not declared on the proxy is a compile error.
///
/// ```test_harness
/// use std::io;
/// use session_test::prelude::*;
/// # struct Pool;
/// # impl Pool {
/// #     async fn connect(&self) -> io::Result<u32> { Ok(1) }
/// #     async fn close(&self, _: u32) {}
/// # }
///
/// #[session_proxy(manager = Pool, id = u32)]
/// impl Connections {
///     #[shared]
///     fn start() -> Pool { Pool }
///     #[creates]
///     async fn connect(&self) -> io::Result<u32>;
///     #[closes]
///     async fn close(&self, id: u32);
/// }
///
/// #[session_test]
/// async fn the_second_connect_fails(connections: Connections) {
///     inject!(connections, connect).nth(2).fail(io::Error::other("full"));
///
///     assert!(connections.connect().await.is_ok());
///     assert!(connections.connect().await.is_err());
/// }
/// ```
#[macro_export]
macro_rules! inject {
    ($proxy:expr, $method:ident $(,)?) => {
        $crate::__private::Lookup::<_, { $crate::__private::name_hash(::core::stringify!($method)) }>::new(
            &$proxy.session_test_handle,
        )
        .find()
    };
}

/// A fault that is about to be armed, from [`inject!`].
///
/// Each fault fires once. One that has not fired when the body ends fails the test.
/// Several may be armed together. Those of one kind that are due at the same call take one call
/// each, in the order in which they were armed. Teardown's own calls meet none.
#[must_use = "nothing is injected until `hold_before`, `hold_after`, `fail` or `delay` is called"]
pub struct Injection {
    scope: Scope,
    injections: Injections,
    proxy: &'static str,
    target: InjectionTarget,
    nth: usize,
}

/// What `inject!` knows of a declared method.
#[derive(Clone, Copy, Debug)]
pub struct InjectionTarget {
    /// The method's name.
    pub method: &'static str,
    /// `None` unless it has an error type that an injected value can be.
    pub error: Option<ErrorType>,
}

#[derive(Clone, Copy, Debug)]
pub struct ErrorType {
    id: TypeId,
    name: &'static str,
}

/// A value of the method's error type.
pub type Injected = Box<dyn Any + Send>;

/// The armed faults of one test on one manager.
#[derive(Clone, Default)]
pub(crate) struct Injections(Arc<ArmedFaults>);

#[derive(Default)]
struct ArmedFaults {
    /// Reading this is all that a call costs if the test injects nothing.
    is_armed: AtomicBool,
    faults: Mutex<Vec<Armed>>,
}

struct Armed {
    method: &'static str,
    calls_to_go: usize,
    fault: Fault,
    description: String,
}

enum Fault {
    HoldBefore(Gate),
    Delay(Duration),
    Fail(Injected),
    HoldAfter(Gate),
}

/// Something that keeps a call waiting before it runs.
enum Hindrance {
    Hold(Gate),
    Delay(Duration),
}

/// The faults that have fired on one call.
#[derive(Default)]
pub(super) struct Effects {
    pauses: Vec<Hindrance>,
    failure: Option<Injected>,
    pub hold_after: Option<Gate>,
}

impl ErrorType {
    pub(crate) fn of<E: 'static>() -> Self {
        Self {
            id: TypeId::of::<E>(),
            name: type_name::<E>(),
        }
    }
}

impl Injection {
    pub(crate) fn new(
        scope: &Scope,
        injections: &Injections,
        proxy: &'static str,
        target: InjectionTarget,
    ) -> Self {
        Self {
            scope: scope.clone(),
            injections: injections.clone(),
            proxy,
            target,
            nth: 1,
        }
    }

    /// Aims at the `n`th call from now, counting from 1, instead of the next.
    ///
    /// # Panics
    ///
    /// If `n` is zero.
    #[track_caller]
    pub fn nth(self, n: usize) -> Self {
        assert!(n > 0, "calls are counted from 1: the next call is `nth(1)`");
        Self { nth: n, ..self }
    }

    /// Holds the call before the manager sees it, until the gate is opened.
    #[must_use = "the call is held until this gate is opened"]
    #[track_caller]
    pub fn hold_before(self) -> Gate {
        self.hold("before", Fault::HoldBefore)
    }

    /// Lets the call run and be recorded, and holds its result until the gate is opened.
    #[must_use = "the call is held until this gate is opened"]
    #[track_caller]
    pub fn hold_after(self) -> Gate {
        self.hold("after", Fault::HoldAfter)
    }

    /// Makes the call return `Err(error)`, without reaching the manager.
    ///
    /// The test fails at once if `E` is not exactly the method's error type.
    #[track_caller]
    pub fn fail<E: Send + 'static>(self, error: E) {
        let problem = match self.target.error {
            Some(expected) if expected.id == TypeId::of::<E>() => {
                return self.arm("fail", Fault::Fail(Box::new(error)));
            }
            Some(expected) => format!(
                "its error type is `{}`, so convert the value to that",
                expected.name
            ),
            None => "it does not return a `Result` with a fixed, owned error type".into(),
        };
        self.scope.fail(Failure::Harness(Error::new(format_args!(
            "cannot fail `{}` with a `{}` (at {}): {problem}",
            self.method_path(),
            type_name::<E>(),
            Location::caller()
        ))))
    }

    /// Delays the call before it runs: an async one on tokio's clock, a sync one on real time.
    #[track_caller]
    pub fn delay(self, delay: Duration) {
        self.arm("delay", Fault::Delay(delay));
    }

    #[track_caller]
    fn hold(self, when: &str, fault: fn(Gate) -> Fault) -> Gate {
        let gate = Gate::new(&self.scope, format!("{when} {}", self.method_path()));
        self.arm("hold", fault(gate.clone()));
        gate
    }

    fn method_path(&self) -> String {
        format!("{}::{}", self.proxy, self.target.method)
    }

    #[track_caller]
    fn arm(self, verb: &str, fault: Fault) {
        let description = format!(
            "{verb} call {} of `{}`, armed at {}",
            self.nth,
            self.method_path(),
            Location::caller()
        );
        let armed = Armed {
            method: self.target.method,
            calls_to_go: self.nth,
            fault,
            description,
        };
        self.injections.0.faults.lock().push(armed);

        let was_armed = self.injections.0.is_armed.swap(true, Ordering::Release);
        if !was_armed {
            let scope = self.scope.clone();
            self.scope
                .parts
                .seal
                .when_set(move || self.injections.disarm(&scope));
        }
    }
}

impl Injections {
    #[inline]
    pub fn is_armed(&self) -> bool {
        self.0.is_armed.load(Ordering::Acquire)
    }

    /// Counts a call of `method`, and takes the faults that are due.
    pub(super) fn fire(&self, method: &str, scope: &Scope) -> Effects {
        let mut faults = self.0.faults.lock();
        let mut due = Vec::new();
        for armed in faults.iter_mut().filter(|armed| armed.method == method) {
            let kind = mem::discriminant(&armed.fault);
            if armed.calls_to_go > 1 {
                armed.calls_to_go -= 1;
            } else if !due.contains(&kind) {
                due.push(kind);
                armed.calls_to_go = 0;
            }
        }
        let mut effects = Effects::default();
        for armed in faults.extract_if(.., |armed| armed.calls_to_go == 0) {
            scope
                .parts
                .diagnostics
                .event(format!("injected: {}", armed.description));
            match armed.fault {
                Fault::HoldBefore(gate) => effects.pauses.push(Hindrance::Hold(gate)),
                Fault::Delay(delay) => effects.pauses.push(Hindrance::Delay(delay)),
                Fault::Fail(error) => effects.failure = Some(error),
                Fault::HoldAfter(gate) => effects.hold_after = Some(gate),
            }
        }
        effects
    }

    /// Fails the test for each fault that has not fired.
    fn disarm(&self, scope: &Scope) {
        self.0.is_armed.store(false, Ordering::Release);
        let unfired = mem::take(&mut *self.0.faults.lock());
        for armed in unfired {
            scope.parts.diagnostics.record(Failure::NeverFired {
                injection: armed.description,
            });
        }
    }
}

impl Effects {
    pub fn has_pause(&self) -> bool {
        !self.pauses.is_empty()
    }

    pub fn has_failure(&self) -> bool {
        self.failure.is_some()
    }

    /// Waits out the pauses, and then returns the injected failure, if there is one.
    pub async fn apply(self) -> Result<(), Injected> {
        for pause in self.pauses {
            match pause {
                Hindrance::Hold(gate) => gate.pass().await,
                // On tokio's time, it races the caller's timeouts fairly under a paused clock.
                Hindrance::Delay(delay) if Handle::try_current().is_ok() => {
                    tokio::time::sleep(delay).await
                }
                Hindrance::Delay(delay) => alarm::sleep(delay).await,
            }
        }
        self.failure.map_or(Ok(()), Err)
    }

    pub fn apply_blocking(self) -> Result<(), Injected> {
        for pause in self.pauses {
            match pause {
                Hindrance::Hold(gate) => gate.pass().blocking(),
                Hindrance::Delay(delay) => thread::sleep(delay),
            }
        }
        self.failure.map_or(Ok(()), Err)
    }
}

impl fmt::Debug for Injection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Injection")
            .field("method", &self.method_path())
            .field("nth", &self.nth)
            .finish_non_exhaustive()
    }
}
