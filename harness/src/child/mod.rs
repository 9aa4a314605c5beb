//! Child processes that belong to a test.

mod family;
mod output;
#[cfg(unix)]
mod reaper;
mod waits;

use std::borrow::BorrowMut;
use std::net::{Ipv4Addr, TcpListener};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use parking_lot::Mutex;

pub(crate) use self::family::Family;
use self::output::Output;
pub use self::waits::FromChild;
use crate::error::Error;
use crate::scope::{Scope, Step};
use crate::{alarm, report, settings};

pub(crate) const DEFAULT_GRACE: Duration = Duration::from_secs(2);

/// A process that a test owns, in a process group of its own. Clones stand for the same process.
///
/// At teardown it and its descendants get SIGTERM, then after a grace period SIGKILL. If the test
/// process dies, even by SIGKILL, they are gone within two seconds. A failing test's report shows
/// the tail of the output.
///
/// ```test_harness
/// use session_test::prelude::*;
///
/// #[session_test]
/// async fn starts_a_server(scope: Scope, project: ProjectDir) -> anyhow::Result<()> {
///     let server = scope.spawn_child(project.command("sh").args(["-c", "echo ready on 4000; sleep 600"]))?;
///
///     assert_eq!(server.wait_for_line("ready").await?, "ready on 4000");
///     Ok(())
/// }
/// ```
#[derive(Clone)]
pub struct Child(Arc<Inner>);

struct Inner {
    name: String,
    family: Family,
    output: Arc<Output>,
    grace: Mutex<Duration>,
}

impl Scope {
    /// Starts a process that this test owns.
    ///
    /// The command's standard streams are replaced: its input is a pipe that stays open (see
    /// [`Child::take_stdin`]), and both outputs go to [`Child::output`].
    ///
    /// # Errors
    ///
    /// If the program cannot be started, or the test has ended.
    pub fn spawn_child(&self, mut command: impl BorrowMut<Command>) -> Result<Child, Error> {
        let (command, settings) = (command.borrow_mut(), settings::get()?);
        let program = command.get_program().display().to_string();
        if self.is_late() {
            return Err(Error::new(format_args!(
                "cannot start {program}: the test has ended"
            )));
        }
        let failed = |error: io::Error| {
            Error::new(format_args!("cannot make a pipe for {program}: {error}"))
        };
        // One pipe for both, so that their lines keep their order.
        let (reader, writer) = io::pipe().map_err(failed)?;
        command
            .stdin(Stdio::piped())
            .stdout(writer.try_clone().map_err(failed)?)
            .stderr(writer);
        let family = Family::spawn(command);
        // The command holds the writing ends, and the output would not end while it lives.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let family = family?;

        let name = format!("`{program}` (pid {})", family.id);
        self.event(format!("started {name}"));
        let grace = Mutex::new(settings.scaled(DEFAULT_GRACE));
        let child = Child(Arc::new(Inner {
            name,
            family,
            output: Output::collect(reader),
            grace,
        }));
        self.own(&child);
        Ok(child)
    }

    /// A listener on a free loopback port. It is bound already, so no other test can take the
    /// port, as one could between choosing a number and binding it.
    ///
    /// # Errors
    ///
    /// If the system has no port or descriptor to spare.
    pub fn listener(&self) -> Result<TcpListener, Error> {
        TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
            .map_err(|error| Error::new(format_args!("cannot bind a loopback port: {error}")))
    }

    fn own(&self, child: &Child) {
        let (Child(named), Child(stopped), Child(reported)) =
            (child.clone(), child.clone(), child.clone());
        // SIGKILL must still fit in the step.
        let longest_grace = self
            .terms()
            .teardown_limit
            .map_or(Duration::MAX, |limit| limit / 2);
        self.push_step(Step::new(
            move || format!("stopping {}", named.name),
            async move || {
                let grace = longest_grace.min(*stopped.grace.lock());
                stopped.family.stop(grace).await?;
                alarm::within(
                    Some(Duration::from_millis(200)),
                    stopped.output.changed.until(|| stopped.output.has_ended()),
                )
                .await;
                Ok(())
            },
        ));
        self.finally(move |report| {
            if let Some(report) = report {
                let status = reported
                    .family
                    .status()
                    .map_or("still running".into(), |status| status.to_string());
                report.output.push((
                    format!("{}, {status}", reported.name),
                    reported.output.tail(report::OUTPUT_LINES),
                ));
            }
        });
    }
}

impl Child {
    /// The process's id, which is also that of its group.
    #[must_use]
    pub fn id(&self) -> u32 {
        self.0.family.id
    }

    /// What it and its descendants have written so far to both outputs, up to the latest 1 MiB.
    #[must_use]
    pub fn output(&self) -> String {
        self.0.output.text()
    }

    /// The writing end of its input, the first time. Drop that to end the input.
    pub fn take_stdin(&self) -> Option<ChildStdin> {
        self.0.family.take_stdin()
    }

    /// Sets the time between SIGTERM and SIGKILL. The default is 2 seconds, and the most is half
    /// of the test's `teardown_timeout`.
    pub fn set_grace(&self, grace: Duration) {
        *self.0.grace.lock() = grace;
    }
}

impl fmt::Debug for Child {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Child")
            .field(&format_args!("{}", self.0.name))
            .finish()
    }
}
