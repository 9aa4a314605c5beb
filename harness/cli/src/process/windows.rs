//! What differs on Windows. `unix/` has the same items.

/// A console has no job control.
pub mod job {
    use std::io;
    use std::process::ExitStatus;

    use session_test::__private::Keeper;

    pub fn catch_ctrl_z() -> io::Result<()> {
        Ok(())
    }

    pub fn suspend_if_asked(_job: Option<&Keeper>) {}

    #[derive(Debug, Default)]
    pub struct Job {}

    impl Job {
        pub fn on_exit(&mut self, _status: ExitStatus) {}

        pub fn on_suspension(&mut self, _keeper: &Keeper, _signal: i32) {}
    }
}

/// Handles have no limit to speak of, and that on arguments cannot be raised.
pub mod limits {
    pub fn tests_at_once() -> usize {
        4096
    }

    pub fn make_room_for_tests(_tests: usize) {}

    pub fn make_room_for_arguments() -> bool {
        false
    }
}

/// Finds out what can be read without blocking. Nothing can wait for a pipe, so it is polled.
pub mod readiness {
    use std::io::{self, ErrorKind, PipeReader};
    use std::os::windows::io::AsRawHandle;
    use std::ptr::null_mut;
    use std::thread;
    use std::time::Duration;

    use session_test::__private::Keeper;
    use windows_sys::Win32::System::Pipes::PeekNamedPipe;

    /// Waits at most `timeout` for output or an event.
    pub fn wait_for_either(pipe: Option<&PipeReader>, keeper: Option<&Keeper>, timeout: Duration) {
        if pipe.is_some_and(|pipe| !matches!(available(pipe), Ok(Some(0)))) {
            return;
        }
        match keeper {
            Some(keeper) => _ = keeper.has_event(timeout),
            None => thread::sleep(timeout),
        }
    }

    pub fn has_event(keeper: &Keeper, timeout: Duration) -> bool {
        keeper.has_event(timeout)
    }

    /// Returns how many bytes the pipe holds, or `None` if it is empty and has no writers left.
    #[expect(unsafe_code, reason = "std cannot look into a pipe")]
    pub fn available(pipe: &PipeReader) -> io::Result<Option<u64>> {
        let mut bytes = 0;
        // SAFETY: the handle is open, and only the count is asked for, which outlives the call.
        if unsafe {
            PeekNamedPipe(
                pipe.as_raw_handle(),
                null_mut(),
                0,
                null_mut(),
                &raw mut bytes,
                null_mut(),
            )
        } != 0
        {
            return Ok(Some(bytes.into()));
        }
        match io::Error::last_os_error() {
            error if error.kind() == ErrorKind::BrokenPipe => Ok(None),
            error => Err(error),
        }
    }
}
