//! Waits on a closure, which can only be polled.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::{Check, Probe, Wait};

/// Waits until `check` gives `true` or `Some`, and gives what was in the `Some`.
///
/// It is called at once, and then after pauses that grow from 1 ms to 50 ms. `what` names the
/// condition in the error.
///
/// ```test_harness
/// use std::sync::mpsc;
/// use session_test::prelude::*;
///
/// #[session_test]
/// fn gets_a_reply(scope: Scope) {
///     let (sender, replies) = mpsc::channel();
///     scope.spawn(async move { sender.send("pong") });
///
///     let reply = wait_until("a reply", || replies.try_recv().ok()).blocking().unwrap();
///     assert_eq!(reply, "pong");
/// }
/// ```
#[track_caller]
pub fn wait_until<F, A>(what: impl Into<String>, check: F) -> Wait<Until<F>>
where
    F: FnMut() -> A,
    A: Answer,
{
    Wait::new(Until {
        what: what.into(),
        check,
    })
}

/// As [`wait_until`], for a check that is async. A check that hangs is dropped at the timeout.
#[track_caller]
pub fn wait_until_async<F, Fut>(what: impl Into<String>, check: F) -> Wait<UntilAsync<F, Fut>>
where
    F: FnMut() -> Fut,
    Fut: Future<Output: Answer>,
{
    Wait::new(UntilAsync {
        until: Until {
            what: what.into(),
            check,
        },
        running: None,
    })
}

/// What the check of [`wait_until`] may give: a `bool` or an `Option`.
#[diagnostic::on_unimplemented(
    message = "a check must give a `bool` or an `Option`, not `{Self}`",
    note = "for a `Result` use `.ok()`, and for an async check use `wait_until_async`"
)]
pub trait Answer {
    /// What the wait then gives.
    type Output;

    #[doc(hidden)]
    fn into_check(self) -> Check<Self::Output>;
}

impl Answer for bool {
    type Output = ();

    fn into_check(self) -> Check<()> {
        self.then_some(()).into_check()
    }
}

impl<T> Answer for Option<T> {
    type Output = T;

    fn into_check(self) -> Check<T> {
        self.map_or(Check::NotYet, Check::Met)
    }
}

/// The condition of [`wait_until`].
pub struct Until<F> {
    what: String,
    check: F,
}

/// The condition of [`wait_until_async`].
pub struct UntilAsync<F, Fut> {
    until: Until<F>,
    running: Option<Pin<Box<Fut>>>,
}

const UNMET: &str = "the condition did not hold";

impl<F: FnMut() -> A, A: Answer> Probe for Until<F> {
    type Output = A::Output;

    fn check(&mut self, _: &mut Context<'_>, _: bool) -> Check<A::Output> {
        (self.check)().into_check()
    }

    fn subject(&self) -> String {
        self.what.clone()
    }

    fn last_seen(&self) -> String {
        UNMET.into()
    }
}

impl<F: FnMut() -> Fut, Fut: Future<Output: Answer>> Probe for UntilAsync<F, Fut> {
    type Output = <Fut::Output as Answer>::Output;

    fn check(&mut self, cx: &mut Context<'_>, due: bool) -> Check<Self::Output> {
        // Only when due: a check that wakes its own task would otherwise spin.
        if due && self.running.is_none() {
            self.running = Some(Box::pin((self.until.check)()));
        }
        let Some(Poll::Ready(answer)) = self.running.as_mut().map(|check| check.as_mut().poll(cx))
        else {
            return Check::NotYet;
        };
        self.running = None;
        answer.into_check()
    }

    fn subject(&self) -> String {
        self.until.what.clone()
    }

    fn last_seen(&self) -> String {
        if self.running.is_some() {
            "a check had not finished".into()
        } else {
            UNMET.into()
        }
    }
}

impl<F> fmt::Debug for Until<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Until")
            .field("what", &self.what)
            .finish_non_exhaustive()
    }
}

impl<F, Fut> fmt::Debug for UntilAsync<F, Fut> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.until.fmt(f)
    }
}
