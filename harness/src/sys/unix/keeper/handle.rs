//! The owner's side of a keeper.

use std::io;
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};

use super::descendants::Descendants;
use super::dispositions::Ignored;
use super::message::Message;
use super::platform;
use super::split::{self, Plan};
use crate::sys::types::{Event, Placement, Request, Signal};

/// The connection to a keeper. If it is dropped, the keeper stops its processes.
#[derive(Debug)]
pub struct Keeper {
    socket: UnixStream,
    id: u32,
    descendants: Descendants,
}

impl Keeper {
    /// Starts `command` below a keeper. If this process dies, they first get `last_signal`.
    ///
    /// The `Child` is the keeper's own process, with the command's pipes. Wait for it once there are
    /// no more events.
    pub fn spawn(
        command: &mut Command,
        placement: Placement,
        last_signal: Signal,
    ) -> io::Result<(Self, Child)> {
        let (socket, far_end) = UnixStream::pair()?;
        let plan = Plan {
            socket: far_end.as_raw_fd(),
            placement,
            last_signal,
            owner: rustix::process::getpid(),
            ignored: Ignored::by_this_process(),
        };
        let mut process = split::spawn(command, plan)?;
        drop(far_end);

        let start = match Message::receive(&socket) {
            Some(message) => message.into_start(),
            None => Err(io::Error::other(
                "the process that keeps it has been killed",
            )),
        };
        match start {
            Ok(descendants) => {
                // If it has been killed before it was ready, its events end at once.
                let _ready = Message::receive(&socket);
                let keeper = Self {
                    socket,
                    id: process.id(),
                    descendants,
                };
                Ok((keeper, process))
            }
            Err(error) => {
                let _ = process.wait();
                Err(error)
            }
        }
    }

    /// Whether the process is a keeper. Its program is that of its owner.
    #[must_use]
    pub fn is_one(id: u32) -> bool {
        platform::is_keeper(id)
    }

    #[must_use]
    pub fn child_id(&self) -> u32 {
        self.descendants.child.as_raw_pid().cast_unsigned()
    }

    /// Whether it should have been able to follow a daemon, and the system has refused that.
    pub(crate) fn was_refused_orphans(&self) -> bool {
        cfg!(target_os = "linux") && !self.descendants.are_adopted
    }

    /// Names the processes that it keeps, as far as the system tells. Returns `None` if there is none.
    ///
    /// Call it before the keeper's process has been waited for.
    #[must_use]
    pub fn describe_descendants(&self) -> Option<String> {
        self.descendants.describe(self.id)
    }

    /// Does nothing if the keeper has exited.
    pub fn ask(&self, request: Request) {
        Message::of_request(request).send(&self.socket);
    }

    /// Blocks until there is one. Returns `None` once the keeper has exited.
    #[must_use]
    pub fn next_event(&self) -> Option<Event> {
        Message::receive(&self.socket)?.into_event()
    }
}

/// It is readable when [`Keeper::next_event`] would not block.
impl AsFd for Keeper {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        // Closing would not do, as a fork of this process may have the socket too.
        let _ = self.socket.shutdown(Shutdown::Both);
    }
}
