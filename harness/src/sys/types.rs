//! The data that the platforms have in common.

use std::ffi::OsString;
use std::io;
use std::process::ExitStatus;

/// What happened in a watched place.
#[derive(Debug)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) enum Change {
    /// `entry` of the watched directory changed. `None` stands for the watched thing itself.
    At { watch: i32, entry: Option<OsString> },
    /// Events were lost, so anything may have changed.
    Unknown,
}

/// A process that is watched from outside.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Watched {
    pub id: u32,
    /// Tells it from a later process with the same id.
    pub start_time: u64,
}

/// A signal for a [`Child`](crate::Child).
///
/// On Windows, `Kill` ends the process, `Interrupt` and `Terminate` are Ctrl-Break, and the others are
/// errors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Signal {
    /// SIGINT, as from Ctrl-C.
    Interrupt,
    /// SIGTERM.
    Terminate,
    /// SIGKILL, which cannot be caught.
    Kill,
    /// SIGHUP.
    Hangup,
    /// SIGQUIT.
    Quit,
    /// SIGUSR1.
    User1,
    /// SIGUSR2.
    User2,
    /// SIGSTOP, which freezes the process and cannot be caught.
    Stop,
    /// SIGTSTP, as from Ctrl-Z.
    Suspend,
    /// SIGCONT, which undoes `Stop` and `Suspend`.
    Continue,
}

/// How a kept child stands to the terminal, and to signals for its owner's group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// It leads a group in a session that has no terminal, so job control cannot stop it.
    NewSession,
    /// It leads a session, which the terminal on its standard input controls.
    OwnTerminal,
    /// It leads a group in the background of its owner's terminal.
    OwnGroup,
    /// It stays in its owner's group.
    Inherited,
}

/// What an owner asks of a keeper.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// Signal the child alone. The answer is `Signalled` or `NotSignalled`.
    Signal(Signal),
    /// Signal the child's group.
    SignalGroup(Signal),
    /// Signal the child and each descendant once. `Kill` is repeated until none is left.
    Stop(Signal),
    /// Exit, and leave the descendants running.
    Release,
}

/// What a keeper tells its owner, in the order in which it has happened.
#[derive(Debug)]
pub enum Event {
    Signalled(Signal),
    NotSignalled(io::Error),
    /// It has begun on a `Request::Stop`.
    Stopping,
    /// The signal with this number has suspended the child.
    Suspended(i32),
    Exited(ExitStatus),
    /// All that are left may not be signalled, so the keeper gives up. This is the id of one.
    Unstoppable(u32),
    /// It has nothing more to do, and is about to exit.
    Done,
}
