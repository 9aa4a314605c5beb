//! Gates: an order of events forced without sleeping.

use std::collections::HashMap;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll};

use parking_lot::Mutex;

use crate::scope::{Doing, Scope};
use crate::wait::{Check, Probe, Wait};
use crate::wakers::{self, Wakers};

/// Holds the first arrival until the test lets it go. Later arrivals pass freely.
///
/// It works from any thread or runtime, and teardown opens it.
///
/// ```test_harness
/// use session_test::prelude::*;
///
/// #[session_test]
/// async fn the_second_overtakes_the_first(scope: Scope) -> anyhow::Result<()> {
///     let gate = scope.gate("before publishing");
///     let first = scope.spawn(gate.pass());
///     gate.reached().await?;
///
///     gate.pass().await;
///     assert!(!first.is_finished());
///
///     gate.open();
///     Ok(first.await?)
/// }
/// ```
#[derive(Clone)]
pub struct Gate(Arc<State>);

struct State {
    name: String,
    scope: Scope,
    reached: AtomicBool,
    open: AtomicBool,
    changed: Wakers,
}

#[derive(Default)]
struct Named(Mutex<HashMap<String, Gate>>);

impl Scope {
    /// This test's gate of that name. Every request for one name gives the same gate.
    #[must_use]
    pub fn gate(&self, name: impl AsRef<str>) -> Gate {
        let name = name.as_ref();
        self.local::<Named>()
            .0
            .lock()
            .entry(name.to_owned())
            .or_insert_with(|| Gate::new(self, name.to_owned()))
            .clone()
    }
}

impl Gate {
    pub(crate) fn new(scope: &Scope, name: String) -> Self {
        let (reached, open, changed) = Default::default();
        let gate = Self(Arc::new(State {
            name,
            scope: scope.clone(),
            reached,
            open,
            changed,
        }));
        let at_teardown = gate.clone();
        scope.at_seal(move || at_teardown.release("teardown opened"));
        gate
    }

    /// Arrives at the gate when it is awaited, and waits there if it is the first to.
    pub fn pass(&self) -> Pass {
        Pass {
            gate: self.clone(),
            held: None,
        }
    }

    /// Waits for the first arrival. It is an error if none comes within the wait's timeout.
    #[track_caller]
    pub fn reached(&self) -> Wait<Reached> {
        Wait::new(Reached(self.clone()))
    }

    /// Lets the held arrival go on. If none has come yet, it will not be held.
    pub fn open(&self) {
        self.release("opened");
    }

    /// [`pass`](Self::pass) as a plain closure, for async code that does not depend on this crate.
    pub fn hook(
        &self,
    ) -> impl Fn() -> Pin<Box<dyn Future<Output = ()> + Send>> + Clone + Send + Sync + use<> {
        let gate = self.clone();
        move || Box::pin(gate.pass())
    }

    /// As [`hook`](Self::hook), for sync code.
    pub fn blocking_hook(&self) -> impl Fn() + Clone + Send + Sync + use<> {
        let gate = self.clone();
        move || gate.pass().blocking()
    }

    fn release(&self, how: &str) {
        if !self.0.open.swap(true, SeqCst) {
            self.0
                .scope
                .event(format!("{how} the gate {:?}", self.0.name));
            self.0.changed.wake_all();
        }
    }
}

/// An arrival at a [`Gate`].
#[derive(Debug)]
#[must_use = "nothing arrives at the gate until this is awaited, or `.blocking()` is called"]
pub struct Pass {
    gate: Gate,
    held: Option<Doing>,
}

impl Pass {
    /// Arrives, and waits on this thread.
    pub fn blocking(self) {
        wakers::block_on(self);
    }
}

impl Future for Pass {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Self {
            gate: Gate(gate),
            held,
        } = self.get_mut();
        if held.is_none() {
            if gate.reached.swap(true, SeqCst) {
                return Poll::Ready(());
            }
            gate.scope
                .event(format!("reached the gate {:?}", gate.name));
            *held = Some(gate.scope.doing(format!(
                "the gate {:?}, which holds an arrival and was not opened",
                gate.name
            )));
            gate.changed.wake_all();
        }
        gate.changed
            .poll_until(cx, || gate.open.load(SeqCst))
            .map(|()| *held = None)
    }
}

/// The condition of [`Gate::reached`].
#[derive(Debug)]
pub struct Reached(Gate);

impl Probe for Reached {
    type Output = ();

    fn check(&mut self, cx: &mut Context<'_>, _: bool) -> Check<()> {
        let gate = &self.0.0;
        if gate
            .changed
            .poll_until(cx, || gate.reached.load(SeqCst))
            .is_ready()
        {
            Check::Met(())
        } else {
            Check::NotYet
        }
    }

    fn subject(&self) -> String {
        format!("the gate {:?} to be reached", self.0.0.name)
    }

    fn last_seen(&self) -> String {
        "it was never reached; is the code that passes it running, as a task or on a thread?".into()
    }
}

impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let State {
            name,
            reached,
            open,
            ..
        } = &*self.0;
        f.debug_struct("Gate")
            .field("name", name)
            .field("reached", reached)
            .field("open", open)
            .finish()
    }
}
