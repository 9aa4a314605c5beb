//! The one manager of a process: how it is started, held and stopped.

use std::any::TypeId;
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::audit::SharedAudit;
use super::definition::{Declared, Handle, Instance, SharedSlot, Sharing, need};
use super::external::{External, Secret};
use super::sweep;
use super::track::registry::{self, AnyProxy};
use crate::fixtures::shared;
use crate::process::exit::{self, HookOrder};
use crate::process::settings;
use crate::process::state_dir::journal::JournalDir;
use crate::process::state_dir::runs::Run;
use crate::scope::{Needs, Scope};
use crate::supervisor;
use crate::util::error::{BoxError, Error};
use crate::util::future::block_on;
use crate::util::real_time;

/// Is a proxy's own part of `Fixture::needs`.
pub fn declare_needs<P: Declared>(needs: &mut Needs) {
    needs.add_with(|| need::<P>(false));
    let Some(sharing) = P::SHARING else { return };
    shared::declare_dependencies(sharing.dependencies, needs);
    needs.has_shared = true;
    needs.shared_runtime |= sharing.runtime;
    if !(sharing.slot)().startup.has_result() {
        // The result is kept, and an error comes out when the fixture is set up.
        needs.starts.push(|| drop(block_on(started::<P>())));
    }
}

/// Is `Fixture::setup` for a `#[shared]` proxy.
pub async fn set_up_shared<P: Declared>(scope: &Scope) -> Result<P, BoxError> {
    let sharing = sharing_of::<P>()?;
    let startup = &(sharing.slot)().startup;
    shared::hold_dependencies(sharing.dependencies, scope)?;
    let read_news = Arc::new(|needs_output| startup.news(needs_output));
    startup.add_holder(scope, P::NAME, sharing.runtime, read_news)?;

    // A test that has declared the proxy has waited for the start already.
    if startup.has_succeeded() != Some(true) {
        let _awaited = startup.list_as_awaited(scope, P::NAME);
        // Unboxed, this rare future would deepen every test's stack.
        Box::pin(started::<P>()).await?;
    }
    let instance = (sharing.slot)().instance.wait();
    Ok(P::from_handle(Handle::on_shared(scope, instance)))
}

fn sharing_of<P: Declared>() -> Result<Sharing<P>, Error> {
    P::SHARING.ok_or_else(|| Error::new(format_args!("{} has no `#[shared]` constructor", P::NAME)))
}

/// Starts the manager unless somebody has, and waits for that.
async fn started<P: Declared>() -> Result<(), Error> {
    let sharing = sharing_of::<P>()?;
    let slot = (sharing.slot)();
    let secret = Secret(sharing.external_name());
    let start = Box::new(move || start(sharing, secret));
    if let Err(cause) = slot.startup.once(start).await {
        return Err(Error::new(format_args!(
            "its shared manager failed to start: {}",
            secret.hide_in(cause)
        )));
    }
    Ok(())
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
            started: real_time::now(),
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
    shared::start_dependencies(sharing.dependencies)?;
    let instance = Instance::new(slot.startup.construct(P::NAME, sharing.build)?);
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
