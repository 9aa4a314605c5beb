//! Brings the child's output to the test's own thread, where libtest captures it.

use std::io::{ErrorKind, PipeReader, Read};
use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::protocol::START_MARK;
use crate::process::readers::{self, Reader};
use crate::util::error::Error;

pub(super) struct Relay {
    inbox: Arc<Mutex<Inbox>>,
    /// What has been taken from the inbox, and not printed yet.
    pending: Vec<u8>,
    has_seen_mark: bool,
}

#[derive(Default)]
struct Inbox {
    bytes: Vec<u8>,
    has_ended: bool,
}

struct Collector {
    pipe: PipeReader,
    inbox: Arc<Mutex<Inbox>>,
    changed: Arc<Notify>,
}

impl Relay {
    pub fn start(pipe: PipeReader, changed: Arc<Notify>) -> Result<Self, Error> {
        let inbox = Arc::default();
        let collector = Collector {
            pipe,
            inbox: Arc::clone(&inbox),
            changed,
        };
        readers::follow(Box::new(collector))?;
        Ok(Self {
            inbox,
            pending: Vec::new(),
            has_seen_mark: false,
        })
    }

    /// Whether the child has got as far as our attribute.
    pub fn has_seen_mark(&self) -> bool {
        self.has_seen_mark
    }

    pub fn has_ended(&self) -> bool {
        self.inbox.lock().has_ended
    }

    /// Prints the whole lines that have come, from the mark on.
    pub fn print_lines(&mut self) {
        let new = mem::take(&mut self.inbox.lock().bytes);
        let has_new_line = new.contains(&b'\n');
        self.pending.extend(new);
        if !has_new_line {
            return;
        }
        if !self.has_seen_mark {
            let mut windows = self.pending.windows(START_MARK.len());
            let Some(mark) = windows.position(|window| window == START_MARK.as_bytes()) else {
                return;
            };
            self.pending.drain(..mark + START_MARK.len());
            self.has_seen_mark = true;
        }
        if let Some(last) = self.pending.iter().rposition(|byte| *byte == b'\n') {
            print!(
                "{}",
                String::from_utf8_lossy(self.pending.drain(..=last).as_slice())
            );
        }
    }

    /// Prints the rest, or everything if the child never got as far as the mark.
    pub fn finish(mut self) {
        self.print_lines();
        print!("{}", String::from_utf8_lossy(&self.pending));
    }
}

impl Reader for Collector {
    #[cfg(target_os = "linux")]
    fn descriptor(&self) -> std::os::fd::BorrowedFd<'_> {
        std::os::fd::AsFd::as_fd(&self.pipe)
    }

    fn read(&mut self) -> bool {
        let mut chunk = [0; 8 * 1024];
        match self.pipe.read(&mut chunk) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return false,
            Ok(length) => self.inbox.lock().bytes.extend(&chunk[..length]),
        }
        self.changed.notify_waiters();
        true
    }

    fn end(self: Box<Self>) {
        self.inbox.lock().has_ended = true;
        self.changed.notify_waiters();
    }
}
