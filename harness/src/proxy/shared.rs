//! What a proxy adds to the shared fixture whose value is its manager: a journal, an audit and a shutdown.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::FutureExt;

use super::definition::{self, Declared, NamedManager, SharingRole, need};
use crate::fixtures::shared::GetValue;
use crate::process::announce::announce;
use crate::process::exit::{self, HookOrder};
use crate::process::state_dir::journal::JournalDir;
use crate::process::state_dir::runs::Run;
use crate::process::{selection, settings};
use crate::scope::{Needs, Scope, ScopeConfig};
use crate::sessions::{
    self, Account, Audit, Books, External, Id, Pointer, Secret, SharedView, StandIn,
};
use crate::supervisor;
use crate::util::error::{BoxError, Error};
use crate::util::future::Job;

/// Adds the proxy itself to what a test queues for.
pub fn declare_needs<P: Declared>(needs: &mut Needs) {
    needs.add_with(|| need::<P>(false));
}

/// Starts the manager, or waits for the test that is starting it, and returns the test's proxy.
pub async fn set_up_shared<P: Declared>(scope: &Scope) -> Result<P, BoxError> {
    let sharing = sharing_of::<P>()?;
    let fixture = (sharing.fixture)();
    fixture.add_holder(scope)?;
    // A test that has declared the proxy has waited for the start already. Unboxed, this rare future
    // would deepen every test's stack.
    let started = match fixture.result_of_start() {
        Some(result) => result,
        None => Box::pin(fixture.await_start(scope)).await,
    };
    if let Err(cause) = started {
        let cause = Secret(sharing.external_name()).hide_in(cause);
        return Err(Error::new(format_args!("its shared manager failed to start: {cause}")).into());
    }
    let manager = (sharing.slot)().manager.wait();
    let handle = manager.handle_for(scope);
    sessions::take_over_earlier_sessions(scope, &manager.named.instance);
    Ok(P::from_handle(handle))
}

fn sharing_of<P: Declared>() -> Result<SharingRole<P>, Error> {
    P::SHARING.ok_or_else(|| Error::new(format_args!("{} has no `#[shared]` constructor", P::NAME)))
}

/// Starts the manager, its journal and its audit. Each stage is skipped if an earlier start has done it.
///
/// The hooks at exit run newest first: the check for strays, the audit, and the shutdown.
pub fn start_shared<P: Declared>(get_value: GetValue<'_>) -> Result<(), Error> {
    let sharing = sharing_of::<P>()?;
    let start = Start {
        limit: settings::get()?.teardown_timeout(None),
        secret: Secret(sharing.external_name()),
    };
    // This comes first, so that a bad state directory is found before anything has started.
    let journal_dir = match (sharing.external_name(), &sharing.external) {
        (Some(name), Some(external)) => {
            Some(JournalDir::open(name, &external.declaration(P::NAME))?)
        }
        _ => None,
    };
    let value = sessions::starting(get_value)?.downcast();
    let value = value.expect("the fixture's value is the manager");
    let manager = (sharing.slot)()
        .manager
        .get_or_init(|| start.name(&sharing, value));

    if let (Some(dir), Some(external)) = (&journal_dir, sharing.external) {
        exit::guard_signals();
        let journal = start.journal_and_sweep(manager, dir, external)?;
        // Only now may it sweep dead runs' project dirs, which their sessions may have been using.
        Run::get()?.add_journal(&journal)?;
    }
    let instance = &manager.named.instance;
    instance
        .allows_strays
        .fetch_or(sharing.allow_strays, Ordering::SeqCst);
    let is_tracked = manager.named.holder.is_tracked(manager.books.id_type);
    if P::AUDIT.is_some() {
        start.declared_audit(manager, journal_dir)?;
    } else if P::LIST.is_some() && journal_dir.is_none() && !is_tracked && !sharing.allow_strays {
        start.default_audit(manager);
    }
    sessions::check_strays_at_exit(instance);
    Ok(())
}

#[derive(Clone, Copy)]
struct Start {
    limit: Option<Duration>,
    secret: Secret,
}

impl Start {
    fn name<P: Declared>(
        self,
        sharing: &SharingRole<P>,
        manager: Arc<P::Manager>,
    ) -> NamedManager<P> {
        let pointer = Pointer::new(Arc::clone(&manager), P::levels);
        let named = sessions::name_shared((sharing.fixture)(), pointer);
        let named = NamedManager::<P>::new(Arc::clone(&manager), named, false);
        let view = SharedView {
            view: Arc::clone(&named.view),
            books: named.books.address(),
        };
        let _ = named.named.holder.view.set(Arc::new(view));

        if P::SHUTDOWN.is_some() {
            exit::at_exit(HookOrder::Managers, move || {
                let shut_down = |_timer| definition::shut_down::<P>(manager).boxed_local();
                supervisor::run_alone(self.limit, shut_down).map_err(|cause| {
                    format!(
                        "shutting down {} failed: {}",
                        P::NAME,
                        self.secret.hide_in(cause)
                    )
                })
            });
        }
        named
    }

    /// Returns the path of the journal. Two proxies of one ledger write in the same.
    fn journal_and_sweep<P: Declared>(
        self,
        manager: &'static NamedManager<P>,
        dir: &JournalDir,
        external: External,
    ) -> Result<PathBuf, Error> {
        let _turn = dir.take_turn()?;
        let decode = external.decode;
        let mut pages = manager.books.lock();
        let (journal, _) = match &mut pages.journal {
            Some(started) => started,
            none => none.insert((dir.start_journal(P::NAME)?, external)),
        };
        let path = journal.path().to_owned();
        drop(pages);
        exit::at_exit(HookOrder::Managers, || {
            if let Some((journal, _)) = &manager.books.lock().journal {
                journal.remove_if_empty();
            }
            Ok(())
        });

        let stand_in = || {
            let stand_in = StandIn::new(
                "an earlier run",
                &manager.named.instance,
                &manager.books,
                self.limit,
            );
            stand_in.account.add_view(Arc::clone(&manager.view));
            stand_in
        };
        sessions::sweep(dir, stand_in, decode, self.secret);
        Ok(path)
    }

    fn declared_audit<P: Declared>(
        self,
        manager: &'static NamedManager<P>,
        journal_dir: Option<JournalDir>,
    ) -> Result<(), Error> {
        let audit = Arc::new(Audit {
            manager: P::NAME,
            books: Arc::clone(&manager.books),
            list: Box::new(|| definition::list_for_audit::<P>(&manager.manager)),
            journal_dir,
            limit: self.limit,
        });
        let baseline = audit
            .list_now()
            .map_err(|cause| self.cannot_list(P::NAME, cause));
        audit.begin(baseline.map_err(Error::new)?);
        exit::at_exit(HookOrder::Managers, move || match self.conclude(audit)? {
            Some(finding) => Err(format!("the audit of {} failed: {finding}", P::NAME)),
            None => Ok(()),
        });
        Ok(())
    }

    /// Nobody has asked for this audit, so it fails the run only for what it is sure of.
    fn default_audit<P: Declared>(self, manager: &'static NamedManager<P>) {
        let audit = Arc::new(Audit {
            manager: P::NAME,
            books: Arc::clone(&manager.books),
            list: Box::new(move || self.list_uncut(manager)),
            journal_dir: None,
            limit: self.limit,
        });
        match audit.list_now() {
            Ok(baseline) => audit.begin(baseline),
            Err(cause) => return announce(self.cannot_list(P::NAME, cause)),
        }
        audit.overlook_later_starts();
        exit::at_exit(HookOrder::Managers, move || {
            match self.conclude(audit) {
                Ok(None) => {}
                Ok(Some(finding)) if selection::may_have_plain_tests() => announce(format_args!(
                    "the audit of {} cannot tell whether a test outside the harness is the cause: {finding}",
                    P::NAME
                )),
                Ok(Some(finding)) => {
                    return Err(format!(
                        "the audit of {} failed: {finding}\n\
                         if such sessions are meant to be there, write `#[shared(allow_strays)]`",
                        P::NAME
                    ));
                }
                Err(error) => announce(error),
            }
            Ok(())
        });
    }

    /// Calls `#[lists]` through a proxy that owns all, and whose account is in no ledger of the manager.
    fn list_uncut<P: Declared>(self, manager: &NamedManager<P>) -> Job<'static, Vec<Id>> {
        let scope = Scope::new(ScopeConfig::new("the audit", self.limit));
        let account = Account::open(
            &scope,
            &Arc::default(),
            &Books::new(P::NAME, manager.books.id_type),
        );
        let seat = account.add_view(definition::view_of::<P>(&manager.manager, true));
        let listing = seat.view.hooks.list(seat.clone());
        Box::pin(async move {
            let listed = listing.ok_or("it has no `#[lists]` method")?.await;
            scope.end(None);
            listed
        })
    }

    fn conclude(self, audit: Arc<Audit>) -> Result<Option<String>, String> {
        // Sessions of tests that were cut short prove nothing, and that run has failed already.
        if exit::is_cut_short() {
            return Ok(None);
        }
        let manager = audit.manager;
        let conclude = |timer| async move { audit.conclude(&timer).await }.boxed_local();
        supervisor::run_alone(self.limit, conclude)
            .map_err(|cause| self.cannot_list(manager, cause))
    }

    fn cannot_list(self, manager: &str, cause: impl ToString) -> String {
        let cause = self.secret.hide_in(cause);
        format!("the audit of {manager} could not list its sessions: {cause}")
    }
}
