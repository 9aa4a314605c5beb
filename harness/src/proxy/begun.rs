//! A call whose future is built before it is polled, because it may not keep its arguments.

use std::panic::Location;

use super::declared::Declared;
use super::holding::Handle;
use crate::ledger::Site;
use crate::report::Fault;

/// Stands for such a call until its first poll. The manager may have done its work by then.
pub struct Begun<P: Declared> {
    handle: Handle<P>,
    site: Site,
    may_leak: bool,
}

impl<P: Declared> Begun<P> {
    /// Refuses the call if it would touch another test's session.
    pub fn new(
        handle: &Handle<P>,
        method: &'static &'static str,
        caller: Option<&'static Location<'static>>,
        ids: [Option<&P::Id>; 2],
        may_leak: bool,
    ) -> Self {
        let site = Site { method, caller };
        for id in ids.into_iter().flatten() {
            handle.holding.check(site, id);
        }
        Self {
            handle: handle.clone(),
            site,
            may_leak,
        }
    }

    #[must_use]
    pub fn polled(mut self) -> Handle<P> {
        self.may_leak = false;
        self.handle.clone()
    }
}

impl<P: Declared> Drop for Begun<P> {
    fn drop(&mut self) {
        if self.may_leak {
            self.handle.scope().fault(Fault::CreateDropped {
                proxy: P::NAME,
                call: self.site,
            });
        }
    }
}
