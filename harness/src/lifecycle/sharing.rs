//! Keeps a check off the manager that other tests are using.
//!
//! Managers that share their sessions are no fault in themselves, as those may be in the test's own directory. So
//! a check is refused only if the sessions are also on a manager that has been declared `shared`.

use tokio::runtime::Handle;

use super::subject::{Identifier, Manager};
use super::trial::Trial;
use crate::sessions;
use crate::util::error::Error;

/// For a fresh manager that has sessions already, and refuses another.
pub(super) const HINT: &str =
    "\nit lists sessions already; if other tests share it, write `#[session_test(exclusive)]`";

/// `first` is the one session that the trial has opened.
pub(super) async fn refuse_a_shared_manager<M: Manager, Id: Identifier>(
    trial: &mut Trial<'_, M, Id>,
    first: &Id,
) -> Result<(), Error> {
    if !trial.bench.watch.has_neighbours {
        return Ok(());
    }
    let Some(shared) = sessions::shared_manager_used_by(Handle::current().id()) else {
        return Ok(());
    };
    // The checked manager may only be built on that one.
    let lists_it = async |second: &mut Trial<'_, M, Id>| {
        second.is_shared = second.preexisting.contains(first);
        Ok(second.is_shared)
    };
    trial.is_shared = trial.bench.trial(0, lists_it).await?;
    if trial.is_shared {
        return Err(Error::new(format_args!(
            "this lifecycle check would fill {shared}, which other tests share, and close their sessions; \
             write `#[session_test(exclusive)]`, or have `new` build a manager"
        )));
    }
    Ok(())
}
