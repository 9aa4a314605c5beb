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
    use std::os::fd::{AsRawFd, RawFd};
    use std::sync::Arc;

    use parking_lot::Mutex;

    use super::Reader;
    use crate::process::background;
    use crate::sys::Epoll;
    use crate::util::error::Error;
    use crate::util::once::RetriedOnce;
    use crate::util::sorted_map::SortedMap;

    static READERS: Mutex<SortedMap<RawFd, Box<dyn Reader>>> = Mutex::new(SortedMap::new());

    /// Has `reader` read until its end.
    pub(crate) fn follow(reader: Box<dyn Reader>) -> Result<(), Error> {
        static EPOLL: RetriedOnce<Arc<Epoll>> = RetriedOnce::new();

        let cannot_watch = |error| Error::caused_by("cannot watch a child process", error);
        let epoll = EPOLL.get_or_try_init(|| {
            let epoll = Arc::new(Epoll::new().map_err(cannot_watch)?);
            let served = Arc::clone(&epoll);
            background::spawn("children", move || serve(&served))?;
            Ok::<_, Error>(epoll)
        })?;
        let descriptor = reader.descriptor().as_raw_fd();
        let mut readers = READERS.lock();
        epoll.add(descriptor).map_err(cannot_watch)?;
        readers.insert(descriptor, reader);
        Ok(())
    }

    fn serve(epoll: &Epoll) {
        while let Ok(descriptor) = epoll.wait() {
            let Some(mut reader) = READERS.lock().remove(&descriptor) else {
                continue;
            };
            if reader.read() {
                READERS.lock().insert(descriptor, reader);
            } else {
                epoll.remove(descriptor);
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
