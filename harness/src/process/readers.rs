//! Reads the pipes and sockets of child processes as data comes.
//!
//! On Linux one thread serves them all. A thread for each would make every fork slower than the last,
//! since a fork copies the mapping of each thread's stack.

pub(crate) use self::platform::follow;

pub(crate) trait Reader: Send + 'static {
    #[cfg(target_os = "linux")]
    fn descriptor(&self) -> std::os::fd::BorrowedFd<'_>;

    /// Reads once, and returns false at the end. It may block only for that one read.
    fn read(&mut self) -> bool;

    fn end(self: Box<Self>);
}

#[cfg(target_os = "linux")]
mod platform {
    use std::collections::BTreeMap;
    use std::os::fd::{AsRawFd, OwnedFd};
    use std::sync::Arc;

    use once_cell::sync::OnceCell;
    use parking_lot::Mutex;
    use rustix::buffer::spare_capacity;
    use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
    use rustix::io::{Errno, retry_on_intr};

    use super::Reader;
    use crate::process::background;
    use crate::util::error::Error;

    /// By their descriptors.
    static READERS: Mutex<BTreeMap<u64, Box<dyn Reader>>> = Mutex::new(BTreeMap::new());

    /// Has `reader` read until its end.
    pub(crate) fn follow(reader: Box<dyn Reader>) -> Result<(), Error> {
        static EPOLL: OnceCell<Arc<OwnedFd>> = OnceCell::new();

        let cannot_watch = |errno: Errno| {
            Error::caused_by("cannot watch a child process", std::io::Error::from(errno))
        };
        let poller = EPOLL.get_or_try_init(|| {
            let poller = Arc::new(epoll::create(CreateFlags::CLOEXEC).map_err(cannot_watch)?);
            let served = Arc::clone(&poller);
            background::spawn("children", move || serve(&served))?;
            Ok::<_, Error>(poller)
        })?;
        let key = reader.descriptor().as_raw_fd() as u64;
        let mut readers = READERS.lock();
        epoll::add(
            poller,
            reader.descriptor(),
            EventData::new_u64(key),
            EventFlags::IN,
        )
        .map_err(cannot_watch)?;
        readers.insert(key, reader);
        Ok(())
    }

    /// It takes one event at a time, so descriptors that stay readable take turns.
    fn serve(poller: &OwnedFd) {
        let mut events = Vec::with_capacity(1);
        while retry_on_intr(|| epoll::wait(poller, spare_capacity(&mut events), None)).is_ok() {
            let Some(event) = events.pop() else { continue };
            let key = event.data.u64();
            let Some(mut reader) = READERS.lock().remove(&key) else {
                continue;
            };
            if reader.read() {
                READERS.lock().insert(key, reader);
            } else {
                // Closing it would not do, as a fork may have it too.
                let _ = epoll::delete(poller, reader.descriptor());
                reader.end();
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use super::Reader;
    use crate::process::background;
    use crate::util::error::Error;

    /// Has `reader` read until its end.
    pub(crate) fn follow(mut reader: Box<dyn Reader>) -> Result<(), Error> {
        background::spawn("child", move || {
            while reader.read() {}
            reader.end();
        })?;
        Ok(())
    }
}
