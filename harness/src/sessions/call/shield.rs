//! Lets a create finish although its caller has given up.

use std::pin::Pin;
use std::task::{Context, Poll};

use crate::scope::Scope;

/// It is polled in place, so that nothing differs for a caller that waits. If it is dropped in
/// flight, it goes on as a task of the test.
pub struct Shield<F: Future + Send + 'static> {
    scope: Scope,
    create: Option<Pin<Box<F>>>,
    has_started: bool,
}

impl<F: Future + Send + 'static> Shield<F> {
    pub fn new(scope: Scope, create: F) -> Self {
        Self {
            scope,
            create: Some(Box::pin(create)),
            has_started: false,
        }
    }
}

impl<F: Future + Send + 'static> Future for Shield<F> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        // It is taken out, so that a create that panics is not resumed by the drop.
        let mut create = self
            .create
            .take()
            .expect("a create was polled after it had finished");
        self.has_started = true;
        let poll = create.as_mut().poll(cx);
        if poll.is_pending() {
            self.create = Some(create);
        }
        poll
    }
}

impl<F: Future + Send + 'static> Drop for Shield<F> {
    fn drop(&mut self) {
        if self.has_started
            && let Some(create) = self.create.take()
        {
            self.scope.spawn(async { drop(create.await) });
        }
    }
}
