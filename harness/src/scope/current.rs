//! Which test a thread is working for.
//!
//! This is a thread-local that a test's runtime sets on each of its threads. A task-local would be
//! lost at every `tokio::spawn` and `spawn_blocking`.

use std::cell::{Cell, RefCell};
use std::future;
use std::pin::pin;

use super::handle::Scope;
use super::sessions::Timing;
use crate::process::interpose::overlay::{LentClock, Overlay};
use crate::process::origin::Origin;
use crate::process::running;
use crate::util::test::TestId;

/// What the running code may do that the test's ordinary code may not. Each includes the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Privilege {
    None,
    /// It is part of a create that has been admitted, and may make the calls that this takes.
    Create,
    /// It is part of a cleanup step, whose calls meet no injected fault.
    Cleanup,
}

/// The part of a thread's state that is cheap to read and copy.
#[derive(Clone, Copy)]
struct Flags {
    /// The test of `CURRENT`.
    current: Option<TestId>,
    /// Whether `CURRENT` came from `Scope::for_name`.
    serves_other_tests: bool,
    /// Whether `CURRENT` only lends its clock and logs to code that works for no test.
    is_lent: bool,
    privilege: Privilege,
    /// The test for which the privilege holds.
    privileged: Option<TestId>,
}

thread_local! {
    static CURRENT: RefCell<Option<Scope>> = const { RefCell::new(None) };
    static FLAGS: Cell<Flags> = const {
        Cell::new(Flags {
            current: None,
            serves_other_tests: false,
            is_lent: false,
            privilege: Privilege::None,
            privileged: None,
        })
    };
}

/// The test that the running code works for.
#[derive(Clone, Copy)]
pub(crate) struct Caller {
    pub test: TestId,
    /// Whether that code serves other tests too.
    pub serves_other_tests: bool,
}

impl Caller {
    /// It is cheaper than [`Scope::current`].
    #[inline]
    pub fn current() -> Option<Self> {
        let flags = FLAGS.get();
        if flags.is_lent {
            return None;
        }
        Some(Self {
            test: flags.current?,
            serves_other_tests: flags.serves_other_tests,
        })
    }
}

/// Puts back what was current before, when it is dropped.
pub(crate) struct Entered {
    outer_flags: Flags,
    /// `None` if the same scope was current already.
    outer_scope: Option<Option<Scope>>,
    #[cfg(feature = "tracing")]
    _routed: Option<crate::process::logs::Routed>,
}

impl Scope {
    /// The scope of the test that this code runs for.
    ///
    /// There is one in the body, in every task and blocking task of the test's own runtime, under
    /// [`spawn`](Self::spawn), [`spawn_thread`](Self::spawn_thread) and [`bind`](Self::bind), and
    /// in declared proxy methods. Plain threads and other tasks on the shared runtime have none.
    #[must_use]
    pub fn current() -> Option<Self> {
        // The panic hook asks too, and may do so while the thread-local is borrowed or destroyed.
        let current = CURRENT.try_with(|current| current.try_borrow().ok()?.clone());
        current.unwrap_or(None)
    }

    /// Returns the running test that this thread descends from. The thread may be serving another.
    pub(crate) fn of_starter() -> Option<Self> {
        let test = Origin::of_this_thread()?.test()?;
        Self::of_listed(running::scope_of(test.id)?)
    }

    /// Makes this scope current while `future` is polled, on whatever runtime or thread that is.
    pub fn bind<F: IntoFuture>(&self, future: F) -> impl Future<Output = F::Output> + use<F> {
        self.clone()
            .bind_with(self.privilege(), future.into_future())
    }

    pub(crate) async fn bind_with<F: Future>(self, privilege: Privilege, future: F) -> F::Output {
        let mut future = pin!(future);
        future::poll_fn(|cx| {
            let _entered = self.enter(privilege);
            future.as_mut().poll(cx)
        })
        .await
    }

    /// Makes this scope current, with at least `privilege`, until the result is dropped.
    #[inline]
    pub(crate) fn enter(&self, privilege: Privilege) -> Entered {
        let id = Some(self.parts.config.test.id);
        let outer_flags = FLAGS.get();
        let mut flags = Flags {
            current: id,
            is_lent: false,
            ..outer_flags
        };
        if privilege > self.privilege_in(outer_flags) {
            flags.privilege = privilege;
            flags.privileged = id;
        }
        let mut outer_scope = None;
        if outer_flags.current != id {
            flags.serves_other_tests = self.serves_other_tests;
            outer_scope = Some(replace_current(Some(self.clone())));
        }
        FLAGS.set(flags);
        self.parts.time.follow_tokio();
        Entered {
            outer_flags,
            #[cfg(feature = "tracing")]
            _routed: outer_scope.as_ref().and_then(|_| self.parts.logs.route()),
            outer_scope,
        }
    }

    /// Gives this scope's clock and logs to code that works for no test, until the result is dropped.
    pub(crate) fn lend(&self) -> (Entered, Option<LentClock>) {
        let entered = self.enter(Privilege::None);
        FLAGS.set(Flags {
            is_lent: true,
            ..FLAGS.get()
        });
        (entered, self.parts.config.overlay.map(Overlay::lend_clock))
    }

    /// Makes this scope current for the rest of the thread's life.
    pub(crate) fn adopt_thread(&self) {
        Origin::of_test(self.parts.config.test.id).mark_thread();
        // Whoever started the thread may belong to no test, or to another.
        if let Some(overlay) = self.parts.config.overlay {
            overlay.enter();
        }
        #[cfg(feature = "tracing")]
        self.parts.logs.route_thread();
        let current = Some(self.parts.config.test.id);
        FLAGS.set(Flags {
            current,
            serves_other_tests: false,
            ..FLAGS.get()
        });
        replace_current(Some(self.clone()));
    }

    /// Returns the privilege that the running code has in this scope.
    pub(crate) fn privilege(&self) -> Privilege {
        self.privilege_in(FLAGS.get())
    }

    #[inline]
    fn privilege_in(&self, flags: Flags) -> Privilege {
        if flags.privileged == Some(self.parts.config.test.id) {
            flags.privilege
        } else {
            Privilege::None
        }
    }

    /// Whether the running code comes after the body, and is no step of a teardown that will end.
    #[inline]
    pub(crate) fn is_late(&self) -> bool {
        match self.timing() {
            Timing::InBody => false,
            Timing::InTeardown => self.parts.cleanups.is_endless(),
            Timing::Late => true,
        }
    }

    /// Returns the part of the test's life that the running code belongs to.
    #[inline]
    pub(crate) fn timing(&self) -> Timing {
        match self.privilege() {
            Privilege::Cleanup => Timing::InTeardown,
            Privilege::None if self.parts.seal.is_set() => Timing::Late,
            Privilege::None | Privilege::Create => Timing::InBody,
        }
    }
}

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        FLAGS.set(self.outer_flags);
        if let Some(scope) = self.outer_scope.take() {
            replace_current(scope);
        }
    }
}

#[cold]
fn replace_current(scope: Option<Scope>) -> Option<Scope> {
    CURRENT
        .try_with(|current| current.replace(scope))
        .unwrap_or(None)
}
