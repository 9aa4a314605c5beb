//! Which test a thread is working for.
//!
//! This is a thread-local that a test's runtime sets on each of its threads. A task-local would be
//! lost at every `tokio::spawn` and `spawn_blocking`.

use std::cell::{Cell, RefCell};
use std::future;
use std::pin::pin;

use super::Scope;
use crate::interpose::overlay::Overlay;

thread_local! {
    static CURRENT: RefCell<Option<Scope>> = const { RefCell::new(None) };
    /// The id of `CURRENT`, which is quicker to compare.
    static CURRENT_ID: Cell<u64> = const { Cell::new(0) };
    /// The id of the scope for which the running code may create although it is sealed.
    static PRIVILEGED_ID: Cell<u64> = const { Cell::new(0) };
}

/// Puts back what was current before.
pub(crate) struct Entered {
    outer: Option<(u64, Option<Scope>)>,
    privileged: u64,
}

impl Scope {
    /// The scope of the test that this code runs for.
    ///
    /// There is one in the body, in every task and blocking task of the test's own runtime, under
    /// [`spawn`](Self::spawn), [`spawn_thread`](Self::spawn_thread) and [`bind`](Self::bind), and
    /// in declared proxy methods. Plain threads and other tasks on the shared runtime have none.
    #[must_use]
    pub fn current() -> Option<Self> {
        CURRENT
            .try_with(|current| current.try_borrow().ok()?.clone())
            .ok()
            .flatten()
    }

    /// Makes this scope current while `future` is polled, on whatever runtime or thread that is.
    pub fn bind<F: IntoFuture>(&self, future: F) -> impl Future<Output = F::Output> + use<F> {
        self.clone()
            .bind_as(self.is_privileged(), future.into_future())
    }

    pub(crate) async fn bind_as<F: Future>(self, privileged: bool, future: F) -> F::Output {
        let mut future = pin!(future);
        future::poll_fn(|cx| {
            let _entered = self.enter(privileged);
            future.as_mut().poll(cx)
        })
        .await
    }

    /// Privileged code may create after the seal: teardown steps, and creates that began before it.
    #[inline]
    pub(crate) fn enter(&self, privileged: bool) -> Entered {
        let id = self.0.id;
        let outer = if CURRENT_ID.get() == id {
            None
        } else {
            Some(self.displace())
        };
        self.follow_tokio();
        Entered {
            outer,
            privileged: if privileged {
                PRIVILEGED_ID.replace(id)
            } else {
                PRIVILEGED_ID.get()
            },
        }
    }

    #[cold]
    fn displace(&self) -> (u64, Option<Self>) {
        (CURRENT_ID.replace(self.0.id), replace(Some(self.clone())))
    }

    /// For a thread that works for this test until it exits.
    pub(crate) fn adopt_thread(&self) {
        // Whoever started the thread may belong to no test, or to another.
        self.0.terms.overlay.into_iter().for_each(Overlay::enter);
        CURRENT_ID.set(self.0.id);
        replace(Some(self.clone()));
    }

    pub(crate) fn is_privileged(&self) -> bool {
        PRIVILEGED_ID.get() == self.0.id
    }
}

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        PRIVILEGED_ID.set(self.privileged);
        if let Some((id, scope)) = self.outer.take() {
            CURRENT_ID.set(id);
            replace(scope);
        }
    }
}

fn replace(scope: Option<Scope>) -> Option<Scope> {
    CURRENT
        .try_with(|current| current.replace(scope))
        .ok()
        .flatten()
}
