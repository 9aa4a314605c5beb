//! The messages between a keeper and its owner. Each is two numbers: its kind, and one value.

use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::process::{Pid, Signal as Raw};

use super::descendants::Descendants;
use crate::sys::types::{Event, Request, Signal};

const SIGNALS: [Signal; 10] = [
    Signal::Interrupt,
    Signal::Terminate,
    Signal::Kill,
    Signal::Hangup,
    Signal::Quit,
    Signal::User1,
    Signal::User2,
    Signal::Stop,
    Signal::Suspend,
    Signal::Continue,
];

#[derive(Clone, Copy)]
pub(super) struct Message {
    kind: u8,
    value: i32,
}

impl Signal {
    pub(super) fn raw(self) -> Raw {
        match self {
            Self::Interrupt => Raw::INT,
            Self::Terminate => Raw::TERM,
            Self::Kill => Raw::KILL,
            Self::Hangup => Raw::HUP,
            Self::Quit => Raw::QUIT,
            Self::User1 => Raw::USR1,
            Self::User2 => Raw::USR2,
            Self::Stop => Raw::STOP,
            Self::Suspend => Raw::TSTP,
            Self::Continue => Raw::CONT,
        }
    }

    /// Whether the process died of this signal.
    pub(crate) fn has_caused(self, status: ExitStatus) -> bool {
        status.signal() == Some(self.number())
    }

    pub(super) fn from_number(number: i32) -> Option<Self> {
        SIGNALS.into_iter().find(|signal| signal.number() == number)
    }

    pub(super) fn number(self) -> i32 {
        self.raw().as_raw()
    }
}

impl Message {
    /// A keeper's second message. It has let go of all that was its owner's.
    pub const READY: Self = Self {
        kind: b'R',
        value: 0,
    };

    /// Returns `None` once the other side has gone.
    pub fn receive(mut socket: &UnixStream) -> Option<Self> {
        let mut bytes = [0; 5];
        socket.read_exact(&mut bytes).ok()?;
        let [kind, value @ ..] = bytes;
        let value = i32::from_ne_bytes(value);
        Some(Self { kind, value })
    }

    /// If the other side has gone, the next `receive` says so.
    pub fn send(self, mut socket: &UnixStream) {
        let [a, b, c, d] = self.value.to_ne_bytes();
        let _ = io::Write::write_all(&mut socket, &[self.kind, a, b, c, d]);
    }

    /// Returns a keeper's first message: what it keeps, or why there is no child.
    pub fn of_start(start: io::Result<Descendants>) -> Self {
        match start {
            Ok(kept) if kept.are_adopted => Self::new(b'+', kept.child.as_raw_pid()),
            Ok(kept) => Self::new(b'~', kept.child.as_raw_pid()),
            Err(error) => Self::new(b'-', error_number(&error)),
        }
    }

    pub fn into_start(self) -> io::Result<Descendants> {
        match (self.kind, Pid::from_raw(self.value)) {
            (b'+' | b'~', Some(child)) => Ok(Descendants {
                child,
                are_adopted: self.kind == b'+',
            }),
            _ => Err(io::Error::from_raw_os_error(self.value)),
        }
    }

    pub fn of_request(request: Request) -> Self {
        match request {
            Request::Signal(signal) => Self::new(b'c', signal.number()),
            Request::SignalGroup(signal) => Self::new(b'g', signal.number()),
            Request::Stop(signal) => Self::new(b'a', signal.number()),
            Request::Release => Self::new(b'r', 0),
        }
    }

    pub fn into_request(self) -> Option<Request> {
        match self.kind {
            b'c' => Some(Request::Signal(self.signal()?)),
            b'g' => Some(Request::SignalGroup(self.signal()?)),
            b'a' => Some(Request::Stop(self.signal()?)),
            b'r' => Some(Request::Release),
            _ => None,
        }
    }

    pub fn of_event(event: Event) -> Self {
        match event {
            Event::Signalled(signal) => Self::new(b'S', signal.number()),
            Event::NotSignalled(error) => Self::new(b'N', error_number(&error)),
            Event::Stopping => Self::new(b'A', 0),
            Event::Done => Self::new(b'D', 0),
            Event::Suspended(signal) => Self::new(b'T', signal),
            Event::Exited(status) => Self::new(b'X', status.into_raw()),
            Event::Unstoppable(id) => Self::new(b'U', id.cast_signed()),
        }
    }

    pub fn into_event(self) -> Option<Event> {
        match self.kind {
            b'S' => Some(Event::Signalled(self.signal()?)),
            b'N' => Some(Event::NotSignalled(io::Error::from_raw_os_error(
                self.value,
            ))),
            b'A' => Some(Event::Stopping),
            b'D' => Some(Event::Done),
            b'T' => Some(Event::Suspended(self.value)),
            b'X' => Some(Event::Exited(ExitStatus::from_raw(self.value))),
            b'U' => Some(Event::Unstoppable(self.value.cast_unsigned())),
            _ => None,
        }
    }

    fn new(kind: u8, value: i32) -> Self {
        Self { kind, value }
    }

    fn signal(self) -> Option<Signal> {
        Signal::from_number(self.value)
    }
}

fn error_number(error: &io::Error) -> i32 {
    error.raw_os_error().unwrap_or(libc::EINVAL)
}
