//! Threads that std knows nothing of, and forks.

use std::ffi::c_void;
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::thread::JoinHandleExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread::JoinHandle;

use parking_lot::Mutex;

/// Runs `work` on a thread whose output libtest does not capture, and waits for it.
///
/// A thread from `std::thread` inherits the capture of the test that starts it, for good, and hands
/// it on. Stable Rust has no way to turn that off. Those that `work` starts inherit none.
pub(crate) fn run_uncaptured(mut work: &mut (dyn FnMut() + Send)) -> io::Result<()> {
    extern "C" fn start(work: *mut c_void) -> *mut c_void {
        // SAFETY: it is the reference from below, which its owner leaves alone until the join.
        let work = unsafe { &mut *work.cast::<&mut (dyn FnMut() + Send)>() };
        // The panic hook has printed it, and unwinding out of here would abort.
        let _ = catch_unwind(AssertUnwindSafe(work));
        ptr::null_mut()
    }

    let mut thread = MaybeUninit::uninit();
    // SAFETY: null attributes are the defaults, the thread's id is read only after a success, and
    // `work` outlives the thread.
    unsafe {
        let error = libc::pthread_create(
            thread.as_mut_ptr(),
            ptr::null(),
            start,
            (&raw mut work).cast(),
        );
        if error != 0 {
            return Err(io::Error::from_raw_os_error(error));
        }
        libc::pthread_join(thread.assume_init(), ptr::null_mut());
    }
    Ok(())
}

/// Returns a number that differs between this process and any copy that is forked from now on.
///
/// The process's id would do, but is a system call away, and this is asked many times for each test.
pub(crate) fn fork_generation() -> u32 {
    static GENERATION: AtomicU32 = AtomicU32::new(0);
    static INSTALL: Once = Once::new();

    extern "C" fn in_the_copy() {
        GENERATION.fetch_add(1, Ordering::Relaxed);
    }

    // SAFETY: the handler only changes an atomic.
    INSTALL.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_the_copy)) });
    GENERATION.load(Ordering::Relaxed)
}

/// Stops a thread for good, wherever it is. Returns once it has stopped.
pub(crate) fn freeze(thread: &JoinHandle<()>) {
    static FROZEN: AtomicU32 = AtomicU32::new(0);
    static TURN: Mutex<()> = Mutex::new(());

    extern "C" fn stay(_: libc::c_int) {
        FROZEN.fetch_add(1, Ordering::SeqCst);
        loop {
            // SAFETY: it takes nothing, and is async-signal-safe.
            unsafe { libc::pause() };
        }
    }

    // Valgrind keeps the last one for itself.
    #[cfg(target_os = "linux")]
    let signal = libc::SIGRTMAX() - 1;
    #[cfg(not(target_os = "linux"))]
    let signal = libc::SIGINFO;

    let _turn = TURN.lock();
    let before = FROZEN.load(Ordering::SeqCst);
    // SAFETY: the handler is async-signal-safe, and a thread's id is valid until it is joined or detached.
    let earlier = unsafe {
        let earlier = libc::signal(
            signal,
            stay as extern "C" fn(libc::c_int) as libc::sighandler_t,
        );
        libc::pthread_kill(thread.as_pthread_t() as libc::pthread_t, signal);
        earlier
    };
    while FROZEN.load(Ordering::SeqCst) == before {
        std::thread::yield_now();
    }
    // SAFETY: that is what the system has given.
    unsafe { libc::signal(signal, earlier) };
}
