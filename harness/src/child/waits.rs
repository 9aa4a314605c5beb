//! Waits on a child process. Each ends early if the child dies.

use std::net::{SocketAddr, TcpStream};
use std::process::ExitStatus;
use std::task::Context;
use std::time::{Duration, Instant};
use std::{fmt, io};

use super::Child;
use crate::wait::{Check, Probe, Wait};

/// How long after the child's exit its last output may still be on its way.
const LAST_WORDS: Duration = Duration::from_millis(500);

/// The condition of a wait on a [`Child`], which gives a `T`.
pub struct FromChild<T> {
    child: Child,
    subject: String,
    look: Look<T>,
    last_error: Option<io::Error>,
    exit_seen: Option<Instant>,
}

/// Is given the exit status, if the child has ended.
type Look<T> = Box<dyn Fn(&Child, Option<ExitStatus>) -> io::Result<Option<T>> + Send>;

impl Child {
    /// Waits for a whole line of output that contains `text`, and gives the first such line.
    ///
    /// It sees every line from this call on, and of earlier output the first and the latest 1 MiB.
    #[track_caller]
    pub fn wait_for_line(&self, text: impl Into<String>) -> Wait<FromChild<String>> {
        let text = text.into();
        let (action, search) = (
            format!("print a line with {text:?}"),
            self.0.output.search(text),
        );
        self.wait(action, move |child, _| Ok(child.0.output.found(&search)))
    }

    /// Waits until `address` accepts a connection, which is closed again at once.
    #[track_caller]
    pub fn wait_for_tcp(&self, address: impl Into<SocketAddr>) -> Wait<FromChild<()>> {
        let address = address.into();
        self.wait(format!("accept on {address}"), move |_, _| {
            let stream = TcpStream::connect_timeout(&address, Duration::from_millis(100))?;
            // The kernel may give the client the free port itself, and so connect it to itself.
            Ok((stream.local_addr()? != address).then_some(()))
        })
    }

    /// Waits until the Unix socket at `path` accepts a connection, which is closed again at once.
    #[cfg(unix)]
    #[track_caller]
    pub fn wait_for_unix(&self, path: impl AsRef<std::path::Path>) -> Wait<FromChild<()>> {
        let path = path.as_ref().to_owned();
        self.wait(format!("accept on {}", path.display()), move |_, _| {
            crate::sys::knock(&path).map(Some)
        })
    }

    /// Waits until the process has exited, and gives its status.
    #[track_caller]
    pub fn wait_for_exit(&self) -> Wait<FromChild<ExitStatus>> {
        self.wait("exit".into(), |_, status| Ok(status))
    }

    #[track_caller]
    fn wait<T>(
        &self,
        action: String,
        look: impl Fn(&Self, Option<ExitStatus>) -> io::Result<Option<T>> + Send + 'static,
    ) -> Wait<FromChild<T>> {
        let subject = format!("{} to {action}", self.0.name);
        Wait::new(FromChild {
            child: self.clone(),
            subject,
            look: Box::new(look),
            last_error: None,
            exit_seen: None,
        })
    }

    /// The exit status, once the output is complete too, or is evidently held open by a descendant.
    fn last_status(&self, exit_seen: &mut Option<Instant>) -> Option<ExitStatus> {
        let status = self.0.family.status()?;
        (self.0.output.has_ended()
            || exit_seen.get_or_insert_with(Instant::now).elapsed() > LAST_WORDS)
            .then_some(status)
    }
}

impl<T> Probe for FromChild<T> {
    type Output = T;

    fn check(&mut self, cx: &mut Context<'_>, _: bool) -> Check<T> {
        self.child.0.output.changed.register(cx.waker());
        // Before the look, so that the look sees all that the child did.
        let status = self.child.last_status(&mut self.exit_seen);
        match (self.look)(&self.child, status) {
            Ok(Some(output)) => return Check::Met(output),
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => {
                return Check::Hopeless(error.to_string());
            }
            result => self.last_error = result.err(),
        }
        status.map_or(Check::NotYet, |status| {
            Check::Hopeless(format!("it ended with {status}; {}", self.last_seen()))
        })
    }

    fn subject(&self) -> String {
        self.subject.clone()
    }

    fn last_seen(&self) -> String {
        let error = self
            .last_error
            .as_ref()
            .map(|error| format!("{error}; "))
            .unwrap_or_default();
        match self.child.0.output.tail(5) {
            tail if tail.is_empty() => format!("{error}it has printed nothing"),
            tail => format!("{error}its output ends with:\n{tail}"),
        }
    }
}

impl<T> fmt::Debug for FromChild<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("FromChild").field(&self.subject).finish()
    }
}
