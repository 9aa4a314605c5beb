//! Decides, inside the panic hook, whose report a panic belongs in.

use super::handle::Scope;
use super::panic_log::Source;
use crate::process::announce::announce;
use crate::process::origin::Origin;
use crate::process::{background, exit, shared_panics};
use crate::supervisor;
use crate::util::panic::Panic;

pub(crate) fn observe_panic(panic: &Panic) {
    let scope = Scope::current();
    if exit::is_forked_copy() {
        // Its capture is a copy too, which nobody will print.
        if let Some(scope) = scope {
            announce(format_args!(
                "a process that `{}` forked {panic}",
                scope.test_name()
            ));
        }
    } else if let Some(scope) = scope {
        let is_in_task = tokio::task::try_id().is_some();
        let source = if supervisor::is_supervised_thread() && !is_in_task {
            Source::BodyOrStep
        } else {
            Source::TaskOrThread
        };
        if !scope.parts.diagnostics.add_panic(panic, source) && source == Source::TaskOrThread {
            announce(format_args!(
                "after `{}` had ended, one of its threads {panic}",
                scope.test_name()
            ));
        }
    } else if background::is_runtime_thread() {
        shared_panics::record(panic, Origin::SharedRuntime);
    } else if let Some(origin) = Origin::of_this_shared_thread() {
        shared_panics::record(panic, origin);
    }
}
