//! [`Lifecycle`], which collects the user's closures.

use std::fmt::{self, Debug};

use super::coverage::Coverage;
use super::launch;
use super::subject::{Bounds, Closure, Identifier, Manager, Subject, Success};
use crate::util::error::Error;

const DEFAULT_MOST_SESSIONS: usize = 32;

#[doc = include_str!("../../reference/lifecycle.md")]
#[must_use = "nothing is checked until `check` is awaited"]
pub struct Lifecycle<'a, M, Id> {
    new: Closure<'a, (), (), M>,
    create: Option<Closure<'a, M, String, Result<Id, String>>>,
    close: Option<Closure<'a, M, Id, bool>>,
    list: Option<Closure<'a, M, (), Vec<Id>>>,
    gauges: Vec<(String, Closure<'a, M, (), String>)>,
    operations: Vec<(String, Closure<'a, M, Id, bool>)>,
    bounds: Bounds,
}

impl<'a, M: Manager + 'a, Id: Identifier + 'a> Lifecycle<'a, M, Id> {
    /// `new` builds a fresh manager, and is called for each trial. Give it a small limit.
    pub fn new(new: impl AsyncFn() -> M + Send + Sync + 'a) -> Self {
        Self {
            new: Box::new(async move |(): &(), ()| new().await),
            create: None,
            close: None,
            list: None,
            gauges: Vec::new(),
            operations: Vec::new(),
            bounds: Bounds {
                most_sessions: DEFAULT_MOST_SESSIONS,
                orders: None,
                tries: None,
                cancels: true,
            },
        }
    }

    /// Says how to create a session. It gets a name such as `session1`, which it may ignore. At the
    /// manager's limit it may fail, wait, or evict another session.
    pub fn create<E: Debug>(
        mut self,
        create: impl AsyncFn(&M, &str) -> Result<Id, E> + Send + Sync + 'a,
    ) -> Self {
        self.create = Some(Box::new(async move |manager: &M, name: String| {
            let created = create(manager, &name).await;
            created.map_err(|error| format!("{error:?}"))
        }));
        self
    }

    /// Says how to close one. It returns a `Result`, an `Option`, a `bool` or `()`.
    pub fn close<R: Success>(
        mut self,
        close: impl AsyncFn(&M, Id) -> R + Send + Sync + 'a,
    ) -> Self {
        self.close = Some(succeeding(close));
        self
    }

    /// Says how to list the sessions. The listing may keep closed ones.
    pub fn list(mut self, list: impl AsyncFn(&M) -> Vec<Id> + Send + Sync + 'a) -> Self {
        self.list = Some(Box::new(async move |manager: &M, ()| list(manager).await));
        self
    }

    /// Adds a measure of what sessions hold, such as running processes. It must be back where it began
    /// once all are closed.
    pub fn gauge<G: Debug>(
        mut self,
        name: impl Into<String>,
        read: impl AsyncFn(&M) -> G + Send + Sync + 'a,
    ) -> Self {
        let read = async move |manager: &M, ()| format!("{:?}", read(manager).await);
        self.gauges.push((name.into(), Box::new(read)));
        self
    }

    /// Adds an operation on a session, such as a resume or a write. It is paired with a close, and
    /// returns what a close may.
    pub fn operation<R: Success>(
        mut self,
        name: impl Into<String>,
        operate: impl AsyncFn(&M, Id) -> R + Send + Sync + 'a,
    ) -> Self {
        self.operations.push((name.into(), succeeding(operate)));
        self
    }

    /// Leaves out the dropping of calls, for a manager whose callers never give up.
    pub fn without_cancellation(mut self) -> Self {
        self.bounds.cancels = false;
        self
    }

    /// Sets how many sessions are opened in search of the manager's limit. The default is 32.
    pub fn most_sessions(mut self, count: usize) -> Self {
        self.bounds.most_sessions = count;
        self
    }

    /// Sets in how many orders each pair is stepped at most. The default is 64, or 16 for a manager whose
    /// calls wait for timers, I/O or threads. That one gets as few as 4 if more would take over two seconds.
    pub fn orders(mut self, count: usize) -> Self {
        self.bounds.orders = Some(count);
        self
    }

    /// Sets how often each pair is tried on two threads. The default is until its calls have overlapped
    /// 100 times, and at most for a second. It is 400 times for two creates of the last slot or of one name, two
    /// closes of one session, and an operation.
    pub fn tries(mut self, count: usize) -> Self {
        self.bounds.tries = Some(count);
        self
    }

    /// Runs the checks, and prints what they have covered.
    ///
    /// # Errors
    ///
    /// With the first finding, or if the manager cannot be checked.
    pub async fn check(self) -> Result<(), Error> {
        println!("{}", self.check_with_coverage().await?);
        Ok(())
    }

    /// Runs the checks, and returns what they have covered.
    ///
    /// # Errors
    ///
    /// As for [`check`](Self::check).
    pub async fn check_with_coverage(self) -> Result<Coverage, Error> {
        let missing = |call| {
            Error::new(format_args!(
                "this `Lifecycle` cannot be checked yet; add `.{call}`"
            ))
        };
        if self.bounds.most_sessions < 2 {
            return Err(Error::new(
                "a pair of calls needs two sessions; set `most_sessions` to at least 2",
            ));
        }
        let subject = Subject {
            new: self.new,
            create: self
                .create
                .ok_or_else(|| missing("create(async |manager, name| …)"))?,
            close: self
                .close
                .ok_or_else(|| missing("close(async |manager, id| …)"))?,
            list: self
                .list
                .ok_or_else(|| missing("list(async |manager| …)"))?,
            gauges: self.gauges,
            operations: self.operations,
            bounds: self.bounds,
        };
        launch::run(&subject).await
    }
}

fn succeeding<'a, M, Id, R: Success>(
    call: impl AsyncFn(&M, Id) -> R + Send + Sync + 'a,
) -> Closure<'a, M, Id, bool> {
    Box::new(async move |manager: &M, id: Id| call(manager, id).await.is_success())
}

impl<M, Id> Debug for Lifecycle<'_, M, Id> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lifecycle")
            .field("bounds", &self.bounds)
            .finish_non_exhaustive()
    }
}
