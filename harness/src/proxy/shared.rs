//! The one manager of a process: how it is started, held and stopped.

use std::any::TypeId;
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::SetOnce;

use super::audit::SharedAudit;
use super::definition::{Declared, Handle, Instance, SharedSlot, Sharing, StartResult, need};
use super::external::{External, Secret};
use super::sweep;
use super::track::registry::{self, AnyProxy};
use crate::fixtures::shared_scope::SharedScope;
use crate::process::exit::{self, HookOrder};
use crate::process::shared_panics::Origin;
use crate::process::state_dir::journal::JournalDir;
use crate::process::state_dir::runs::Run;
use crate::process::{background, settings, shortage};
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
    add_to_a_failure_report::<P>(scope);
    let mut _awaited = None;
    if !has_started::<P>() {
        let start = Awaited::Other(format!("the start of {}", P::NAME));
        _awaited = Some(scope.parts.diagnostics.waiting_on(start));
    }
    let instance = started::<P>().await?;
    Ok(P::from_handle(Handle::on_shared(scope, instance)))
}

/// A test that fails shows what has gone wrong with the manager's tasks, threads and children.
fn add_to_a_failure_report<P: Declared>(scope: &Scope) {
    let Some(sharing) = P::SHARING else { return };
    let slot = (sharing.slot)();
    let is_on_shared_runtime = sharing.runtime;
    let diagnostics = Arc::clone(&scope.parts.diagnostics);
    scope.parts.cleanups.add_finalizer(move |report| {
        let report = report?;
        diagnostics.add_shared_panics_of(Origin::SharedRuntime);
        if slot.instance.get().is_some() {
            diagnostics.add_shared_panics_of(*slot.origin);
        }
        let shared_scope = slot.scope.lock().clone();
        if let Some(shared_scope) = shared_scope {
            shared_scope.describe(report);
        }
        if !is_on_shared_runtime {
            report.managers_off_shared_runtime.push(P::NAME);
        }
        None
    });
}

fn has_started<P: Declared>() -> bool {
    let Some(sharing) = P::SHARING else {
        return false;
    };
    (sharing.slot)()
        .start
        .lock()
        .as_ref()
        .is_some_and(|start| start.initialized())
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
    start_once(sharing)?.wait().await.clone()?;
    Ok(slot.instance.wait())
}

/// The start has a thread of its own, so that it goes on if the test that needed it first ends.
fn start_once<P: Declared>(sharing: Sharing<P>) -> Result<StartResult, Error> {
    let slot = (sharing.slot)();
    let secret = Secret(sharing.external_name());
    let mut known_start = slot.start.lock();
    if let Some(result) = &*known_start {
        return Ok(Arc::clone(result));
    }
    let result = Arc::new(SetOnce::new());
    let result_of_thread = Arc::clone(&result);
    background::spawn_uncaptured("start", move || {
        let started = panic::catch(|| start(sharing, secret))
            .unwrap_or_else(|caught| Err(Error::new(caught.panic)));
        if started.as_ref().is_err_and(shortage::is_cause_of) {
            *slot.start.lock() = None;
        }
        let _ = result_of_thread.set(started.map_err(|cause| {
            Error::new(format_args!(
                "its shared manager failed to start: {}",
                secret.hide_in(cause)
            ))
        }));
    })?;
    *known_start = Some(Arc::clone(&result));
    Ok(result)
}

/// Each stage is skipped if an earlier start has done it.
fn start<P: Declared>(sharing: Sharing<P>, secret: Secret) -> Result<(), Error> {
    let slot = (sharing.slot)();
    let step_limit = settings::get()?.teardown_timeout(None);
    // This comes first, so that a bad state directory is found before anything has started.
    let journal_dir = match (sharing.external_name(), &sharing.external) {
        (Some(name), Some(external)) => {
            Some(JournalDir::open(name, &external.declaration(P::NAME))?)
        }
        _ => None,
    };
    let instance = match slot.instance.get() {
        Some(instance) => instance,
        None => construct(&sharing, slot, step_limit, secret)?,
    };

    if let (Some(dir), Some(external)) = (&journal_dir, sharing.external) {
        exit::guard_signals();
        let journal = start_journal_and_sweep(instance, dir, external, step_limit, secret)?;
        // Only now may it sweep dead runs' project dirs, which their sessions may have been using.
        Run::get()?.add_journal(&journal)?;
    }
    if P::AUDIT.is_some() {
        let audit = SharedAudit {
            proxy: P::NAME,
            hooks: instance.hooks(),
            manager: instance.manager.clone(),
            baseline: HashSet::new(),
            started: Instant::now(),
            manager_state: Arc::clone(&instance.state),
            journal_dir,
            limit: step_limit,
            secret,
        };
        audit.begin()?;
    }
    Ok(())
}

fn construct<P: Declared>(
    sharing: &Sharing<P>,
    slot: &'static SharedSlot<P>,
    step_limit: Option<Duration>,
    secret: Secret,
) -> Result<&'static Instance<P>, Error> {
    // Without it the constructor would fail for a reason that looks lasting.
    background::runtime()?;
    let scope = SharedScope::new(P::NAME, step_limit);
    *slot.scope.lock() = Some(scope.clone());

    let build = sharing.build;
    let manager = supervisor::run_alone(settings::get()?.timeout(None), move |_timer| {
        slot.origin.mark_thread();
        build(scope)
    });
    let instance = Instance::new(manager.map_err(Error::new)?);
    if P::SHUTDOWN.is_some() {
        shut_down_at_exit(&instance, step_limit, secret);
    }
    let instance = slot.instance.get_or_init(|| instance);
    registry::add_shared(instance.manager.clone(), stale_proxy::<P>);
    Ok(instance)
}

/// Returns the proxy that a test which has ended had, if it took `P`.
fn stale_proxy<P: Declared>(scope: &Scope) -> Option<AnyProxy> {
    let instance = (P::SHARING?.slot)().instance.get()?;
    if !scope.parts.config.needs.has_fixture(TypeId::of::<P>()) {
        return None;
    }
    Some(Handle::on_shared(scope, instance).state().clone())
}

/// Returns the path of the journal.
fn start_journal_and_sweep<P: Declared>(
    instance: &Instance<P>,
    dir: &JournalDir,
    external: External<P::Id>,
    step_limit: Option<Duration>,
    secret: Secret,
) -> Result<PathBuf, Error> {
    if let Some((journal, _)) = &instance.state.lock().journal {
        return Ok(journal.path().to_owned());
    }
    let _turn = dir.take_turn()?;
    let journal = dir.start_journal(P::NAME)?;
    let path = journal.path().to_owned();
    let decode = external.decode;
    instance.state.lock().journal = Some((journal, external));
    remove_empty_journal_at_exit(instance);
    sweep::sweep(dir, instance, decode, step_limit, secret);
    Ok(path)
}

fn shut_down_at_exit<P: Declared>(instance: &Instance<P>, limit: Option<Duration>, secret: Secret) {
    let hooks = instance.hooks();
    exit::at_exit(HookOrder::Managers, move || {
        supervisor::run_alone(limit, |_timer| hooks.shut_down()).map_err(|cause| {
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
