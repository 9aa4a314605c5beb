//! The one manager of a process: how it is started, held and stopped.

use std::sync::Arc;
use std::time::Duration;

use super::audit::SharedAudit;
use super::definition::{Declared, Handle, Instance, Sharing, need};
use super::external::Secret;
use super::sweep;
use crate::fixtures::shared_scope::SharedScope;
use crate::process::exit::{self, HookOrder};
use crate::process::state_dir::journal::JournalDir;
use crate::process::state_dir::runs::Run;
use crate::process::{background, settings};
use crate::scope::{Awaited, Needs, Scope};
use crate::supervisor;
use crate::util::error::{BoxError, Error};
use crate::util::future::block_on;
use crate::util::panic;

/// Is a proxy's own part of `Fixture::needs`.
pub fn declare_needs<P: Declared>(needs: &mut Needs) {
    needs.add(need::<P>(false));
    let Some(sharing) = P::SHARING else { return };
    needs.shared_runtime |= sharing.runtime;
    if !has_started::<P>() {
        // The result is kept, and an error comes out when the fixture is set up.
        needs.starts.push(|| drop(block_on(started::<P>())));
    }
}

/// Is `Fixture::setup` for a `#[shared]` proxy.
pub async fn set_up_shared<P: Declared>(scope: &Scope) -> Result<P, BoxError> {
    let mut _awaited = None;
    if !has_started::<P>() {
        let start = Awaited::Other(format!("the start of {}", P::NAME));
        _awaited = Some(scope.parts.diagnostics.waiting_on(start));
    }
    let instance = started::<P>().await?;
    Ok(P::from_handle(Handle::on_shared(scope, instance)))
}

fn has_started<P: Declared>() -> bool {
    P::SHARING.is_some_and(|sharing| (sharing.slot)().started.initialized())
}

/// Starts the manager unless somebody has, and waits for that.
async fn started<P: Declared>() -> Result<&'static Instance<P>, Error> {
    let Some(sharing) = P::SHARING else {
        return Err(Error::new(format_args!(
            "{} has no `#[shared]` constructor",
            P::NAME
        )));
    };
    let slot = (sharing.slot)();
    start_once(sharing)?;
    slot.started.wait().await.as_ref().map_err(Error::clone)
}

/// The start has a thread of its own, so that it goes on if the test that needed it first ends.
fn start_once<P: Declared>(sharing: Sharing<P>) -> Result<(), Error> {
    let slot = (sharing.slot)();
    let mut is_starting = slot.is_starting.lock();
    if *is_starting {
        return Ok(());
    }
    let secret = Secret(sharing.external_name());
    background::spawn("start", move || {
        let started = panic::catch(|| start(sharing, secret))
            .unwrap_or_else(|caught| Err(Error::new(caught.panic)));
        let started = started.map_err(|cause| {
            Error::new(format_args!(
                "its shared manager failed to start: {}",
                secret.hide_in(cause)
            ))
        });
        let _ = slot.started.set(started);
    })?;
    *is_starting = true;
    Ok(())
}

fn start<P: Declared>(sharing: Sharing<P>, secret: Secret) -> Result<Instance<P>, Error> {
    let settings = settings::get()?;
    let step_limit = settings.teardown_timeout(None);
    // This comes first, so that a bad state directory is found before anything has started.
    let journal_dir = match (sharing.external_name(), &sharing.external) {
        (Some(name), Some(external)) => {
            Some(JournalDir::open(name, &external.declaration(P::NAME))?)
        }
        _ => None,
    };

    let scope = SharedScope::new(P::NAME, step_limit);
    let build = sharing.build;
    let manager =
        supervisor::run_alone(settings.timeout(None), move || build(scope)).map_err(Error::new)?;
    let instance = Instance::<P>::new(manager);
    if P::SHUTDOWN.is_some() {
        shut_down_at_exit(&instance, step_limit, secret);
    }

    if let (Some(dir), Some(external)) = (&journal_dir, sharing.external) {
        exit::guard_signals();
        // This sweeps dead runs' project dirs.
        Run::get()?;
        let _turn = dir.take_turn()?;
        let decode = external.decode;
        instance.state.lock().journal = Some((dir.start_journal(P::NAME)?, external));
        remove_empty_journal_at_exit(&instance);
        sweep::sweep(dir, &instance, decode, step_limit, secret);
    }
    if P::AUDIT.is_some() {
        let audit = SharedAudit {
            proxy: P::NAME,
            hooks: instance.hooks(),
            manager_state: Arc::clone(&instance.state),
            journal_dir,
            limit: step_limit,
            secret,
        };
        audit.begin()?;
    }
    Ok(instance)
}

fn shut_down_at_exit<P: Declared>(instance: &Instance<P>, limit: Option<Duration>, secret: Secret) {
    let hooks = instance.hooks();
    exit::at_exit(HookOrder::Managers, move || {
        supervisor::run_alone(limit, || hooks.shut_down()).map_err(|cause| {
            format!(
                "shutting down {} failed: {}",
                P::NAME,
                secret.hide_in(cause)
            )
        })
    });
}

fn remove_empty_journal_at_exit<P: Declared>(instance: &Instance<P>) {
    let state = Arc::clone(&instance.state);
    exit::at_exit(HookOrder::Managers, move || {
        if let Some((journal, _)) = &state.lock().journal {
            journal.remove_if_empty();
        }
        Ok(())
    });
}
