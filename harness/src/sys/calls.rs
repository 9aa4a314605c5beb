//! Calls an async closure again and again, for a wait that is polled by hand.
//!
//! The closure's future borrows the closure. So each call takes the closure along, and gives it back.
//!
//! The compiler cannot prove that future `Send` if the closure borrows anything, so no task could wait on
//! such a closure. It can prove that of the future which *consumes* the closure. This file lets the one
//! stand for the other, and is here because that takes `unsafe`.

use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// An async closure, and its call that is under way.
pub trait Calls {
    type Output;

    fn is_running(&self) -> bool;

    /// Starts a call unless one is running.
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Self::Output>;
}

struct Closure<F, Call, LastCall> {
    /// `None` during a call.
    closure: Option<F>,
    running: Option<Pin<Box<Call>>>,
    start: fn(F) -> Call,
    last_call: PhantomData<fn() -> LastCall>,
}

// SAFETY: a `Call` holds the closure, and a future with the same body as a `LastCall`. The two differ only
// in that this one refers to the closure's captures, and those references move with the closure.
unsafe impl<F: Send, Call, LastCall: Send> Send for Closure<F, Call, LastCall> {}

/// The result is not `Send` if the closure's future is not:
///
/// ```compile_fail
/// tokio::spawn(session_test::wait_until_async("a number", async || {
///     let number = std::rc::Rc::new(7);
///     std::future::ready(()).await;
///     *number == 7
/// }));
/// ```
pub(crate) fn calls_of<F: AsyncFnMut() -> T, T>(closure: F) -> impl Calls<Output = T> {
    Closure {
        closure: Some(closure),
        running: None,
        start: |mut closure: F| async move {
            let output = closure().await;
            (closure, output)
        },
        last_call: type_of_result(call_once::<F, T>),
    }
}

fn call_once<F: AsyncFnOnce() -> T, T>(closure: F) -> impl Future<Output = T> {
    closure()
}

fn type_of_result<F, R>(_function: fn(F) -> R) -> PhantomData<fn() -> R> {
    PhantomData
}

impl<F, T, Call: Future<Output = (F, T)>, LastCall> Calls for Closure<F, Call, LastCall> {
    type Output = T;

    fn is_running(&self) -> bool {
        self.running.is_some()
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<T> {
        if let Some(closure) = self.closure.take() {
            self.running = Some(Box::pin((self.start)(closure)));
        }
        let Some(running) = &mut self.running else {
            return Poll::Pending;
        };
        let (closure, output) = ready!(running.as_mut().poll(cx));
        self.running = None;
        self.closure = Some(closure);
        Poll::Ready(output)
    }
}
