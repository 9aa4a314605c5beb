//! What the code on this thread is part of, for a tracked method that it calls.
//!
//! A manager's methods call each other, and a proxy's call the manager's. So a tracked method has to
//! know whether its work is being recorded already, and whether its caller is the test or the
//! manager itself. An async call sets this anew for each poll.

use std::cell::Cell;
use std::future;
use std::pin::pin;

use super::ledger::{CloseKind, SessionIndex};
use super::method::Method;
use crate::report::Site;

/// The innermost call that is running on this thread.
#[derive(Clone, Copy)]
pub(super) struct Enclosing {
    /// The address of its `ProxyState`.
    pub proxy: usize,
    pub method: &'static Method,
    /// Whether the proxy only forwards it, and the manager's own method has yet to begin.
    pub is_at_proxy: bool,
    /// It holds for every call further in, on whatever proxy.
    pub must_not_unwind: bool,
    /// This and `close` may also be those of a call further out, on the same proxy.
    pub create_site: Option<Site>,
    pub close: Option<(SessionIndex, CloseKind)>,
}

/// How much of the manager the running code may see. Each includes the last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum View {
    Own,
    /// It may look at any session, as a listing does before it is cut: `uses` refuses nothing.
    EachSession,
    /// Tracked listings are not cut either, as id allocation and capacity checks need the truth.
    Everything,
}

thread_local! {
    static ENCLOSING: Cell<Option<Enclosing>> = const { Cell::new(None) };
    static VIEW: Cell<View> = const { Cell::new(View::Own) };
}

/// Puts back the call that was innermost before, when it is dropped.
pub(super) struct Entered(Option<Enclosing>);

/// Puts back the narrower view, when it is dropped.
pub(super) struct Widened(View);

impl Enclosing {
    #[inline]
    pub fn current() -> Option<Self> {
        ENCLOSING.get()
    }

    #[inline]
    pub fn enter(mut self) -> Entered {
        let outer = ENCLOSING.get();
        if let Some(outer) = &outer {
            self.must_not_unwind |= outer.must_not_unwind;
            if outer.proxy == self.proxy {
                self.create_site = self.create_site.or(outer.create_site);
                self.close = self.close.or(outer.close);
            }
        }
        ENCLOSING.set(Some(self));
        Entered(outer)
    }

    /// The proxy's call has reached the manager's method. If that calls itself, as for a session's
    /// children, that is another call.
    #[inline]
    pub fn enter_manager() -> Entered {
        let outer = ENCLOSING.get();
        if let Some(outer) = outer {
            ENCLOSING.set(Some(Self {
                is_at_proxy: false,
                ..outer
            }));
        }
        Entered(outer)
    }
}

impl View {
    pub fn current() -> Self {
        VIEW.get()
    }

    /// Returns the view that the method's own code has.
    #[inline]
    pub fn inside(method: &Method) -> Option<Self> {
        if method.creates.is_some() || method.is_exists {
            Some(Self::Everything)
        } else if method.is_listing {
            Some(Self::EachSession)
        } else {
            None
        }
    }

    #[inline]
    pub fn enter(self) -> Widened {
        let outer = VIEW.get();
        VIEW.set(self.max(outer));
        Widened(outer)
    }
}

/// Polls the future with everything in view.
pub(super) async fn seeing_everything<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    future::poll_fn(|cx| {
        let _widened = View::Everything.enter();
        future.as_mut().poll(cx)
    })
    .await
}

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        ENCLOSING.set(self.0);
    }
}

impl Drop for Widened {
    #[inline]
    fn drop(&mut self) {
        VIEW.set(self.0);
    }
}
