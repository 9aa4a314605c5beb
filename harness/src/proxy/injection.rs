//! Faults that a test injects into its own calls.

use std::any::{Any, TypeId, type_name};
use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

use parking_lot::Mutex;

use crate::error::Error;
use crate::gate::Gate;
use crate::report::Fault;
use crate::scope::Scope;

/// Injects a fault into this test's next call of a declared method: `inject!(proxy, method)`.
///
/// It gives an [`Injection`], which says what the fault is. Other tests that share the manager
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
#[must_use = "nothing is injected until `hold_before`, `hold_after`, `fail` or `delay` is called"]
pub struct Injection {
    scope: Scope,
    injections: Injections,
    proxy: &'static str,
    method: Method,
    nth: usize,
}

/// What is known of a declared method.
#[derive(Clone, Copy, Debug)]
pub struct Method {
    pub name: &'static str,
    /// Its error type, if it has one that an injected value can be.
    pub error: Option<(TypeId, &'static str)>,
}

/// A value of the method's error type.
pub type Injected = Box<dyn Any + Send>;

pub(super) enum Effect {
    HoldBefore(Gate),
    HoldAfter(Gate),
    Fail(Injected),
    Delay(Duration),
}

/// The armed faults of one proxy in one test.
#[derive(Clone, Default)]
pub(super) struct Injections(Arc<(AtomicBool, Mutex<Vec<Armed>>)>);

struct Armed {
    method: &'static str,
    calls_to_go: usize,
    effect: Effect,
    description: String,
}

impl Injection {
    pub(super) fn new(
        scope: &Scope,
        injections: &Injections,
        proxy: &'static str,
        method: Method,
    ) -> Self {
        Self {
            scope: scope.clone(),
            injections: injections.clone(),
            proxy,
            method,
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
        self.hold("before", Effect::HoldBefore)
    }

    /// Lets the call run and be recorded, and holds its result until the gate is opened.
    #[must_use = "the call is held until this gate is opened"]
    #[track_caller]
    pub fn hold_after(self) -> Gate {
        self.hold("after", Effect::HoldAfter)
    }

    /// Makes the call return `Err(error)`, without reaching the manager.
    ///
    /// The test fails at once if `E` is not exactly the method's error type.
    #[track_caller]
    pub fn fail<E: Send + 'static>(self, error: E) {
        let problem = match self.method.error {
            Some((expected, _)) if expected == TypeId::of::<E>() => {
                return self.arm("fail", Effect::Fail(Box::new(error)));
            }
            Some((_, expected)) => {
                format!("its error type is `{expected}`, so convert the value to that")
            }
            None => "it does not return a `Result` with a fixed, owned error type".into(),
        };
        let (error, caller) = (type_name::<E>(), Location::caller());
        let error = Error::new(format_args!(
            "cannot fail `{}` with a `{error}` (at {caller}): {problem}",
            self.target()
        ));
        self.scope.fail(Fault::Harness(error))
    }

    /// Delays the call before it runs: an async one on tokio's clock, a sync one on real time.
    #[track_caller]
    pub fn delay(self, delay: Duration) {
        self.arm("delay", Effect::Delay(delay));
    }

    #[track_caller]
    fn hold(self, when: &str, effect: fn(Gate) -> Effect) -> Gate {
        let gate = Gate::new(&self.scope, format!("{when} {}", self.target()));
        self.arm("hold", effect(gate.clone()));
        gate
    }

    fn target(&self) -> String {
        format!("{}::{}", self.proxy, self.method.name)
    }

    #[track_caller]
    fn arm(self, verb: &str, effect: Effect) {
        let description = format!(
            "{verb} call {} of `{}`, armed at {}",
            self.nth,
            self.target(),
            Location::caller()
        );
        let Self {
            scope,
            injections,
            method,
            nth,
            ..
        } = self;
        let (any, armed) = &*injections.0;
        armed.lock().push(Armed {
            method: method.name,
            calls_to_go: nth,
            effect,
            description,
        });
        if !any.swap(true, Release) {
            // Teardown's own calls must reach the manager.
            scope.clone().at_seal(move || injections.disarm(&scope));
        }
    }
}

impl Injections {
    #[inline]
    pub fn any(&self) -> bool {
        self.0.0.load(Acquire)
    }

    /// Counts a call, and gives the effects that are due.
    pub fn fire(&self, method: &str, scope: &Scope) -> Vec<Effect> {
        let is_due = |armed: &mut Armed| {
            armed.calls_to_go -= usize::from(armed.method == method);
            armed.calls_to_go == 0
        };
        let due: Vec<_> = self.0.1.lock().extract_if(.., is_due).collect();
        due.into_iter()
            .inspect(|armed| scope.event(format!("injected: {}", armed.description)))
            .map(|armed| armed.effect)
            .collect()
    }

    fn disarm(&self, scope: &Scope) {
        self.0.0.store(false, Release);
        let unfired = std::mem::take(&mut *self.0.1.lock());
        unfired.into_iter().for_each(|armed| {
            scope.fault(Fault::NeverFired {
                injection: armed.description,
            })
        });
    }
}

impl fmt::Debug for Injection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Injection")
            .field("method", &self.target())
            .field("nth", &self.nth)
            .finish_non_exhaustive()
    }
}
