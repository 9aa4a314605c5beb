//! The libc functions that `interpose!()` defines.
//!
//! They never allocate, unwind or lock, since their callers include allocators, signal handlers,
//! and code that runs before `main` or while a thread exits. That rules out `dlsym`, which may
//! allocate: it runs once from `.init_array`, and earlier calls go to the kernel or to `environ`.

#![allow(
    missing_docs,
    clippy::missing_safety_doc,
    reason = "each has the contract of the libc function of its name"
)]

use std::cell::UnsafeCell;
use std::ffi::{CStr, OsStr};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub use libc::{
    c_char, c_int, c_long, c_void, clockid_t, pthread_attr_t, pthread_t, time_t, timespec, timeval,
};

use super::monotonic;
use super::next;
pub use super::next::{Start, resolve};
use super::overlay::{CURRENT, HAS_INTERCEPTED, HOOKED, LENT_CLOCK, Overlay};
use crate::process::{drift, real_reads};
use crate::util::real_time;
use crate::util::timebase::SECOND;

/// Returns the calling test's time, if it intercepts the clock.
#[inline]
fn intercepted() -> Option<timespec> {
    let Some(overlay) = LENT_CLOCK.get().or(CURRENT.get()) else {
        if HAS_INTERCEPTED.load(Relaxed) && !real_time::IS_WANTED.get() {
            real_reads::note();
        }
        return None;
    };
    let clock = overlay.clock()?;
    if real_time::IS_WANTED.get() {
        return None;
    }
    let nanos = clock.read();
    Some(timespec {
        tv_sec: nanos.div_euclid(SECOND) as _,
        tv_nsec: nanos.rem_euclid(SECOND) as _,
    })
}

#[inline]
pub unsafe fn clock_gettime(id: clockid_t, out: *mut timespec) -> c_int {
    let is_wall_clock = matches!(id, libc::CLOCK_REALTIME | libc::CLOCK_REALTIME_COARSE);
    if is_wall_clock
        && !out.is_null()
        && let Some(now) = intercepted()
    {
        // SAFETY: `out` is writable by the contract, since it is not null.
        unsafe { out.write(now) };
        return 0;
    }
    let result = match next::CLOCK_GETTIME.get() {
        // SAFETY: it has the same contract as this.
        Some(next) => unsafe { next(id, out) },
        // SAFETY: the system call has the same contract as this.
        None => unsafe { libc::syscall(libc::SYS_clock_gettime, id, out) as c_int },
    };
    if result == 0 {
        // SAFETY: the call has just filled it in.
        monotonic::add_lead(id, unsafe { &mut *out });
    }
    result
}

#[inline]
pub unsafe fn gettimeofday(out: *mut timeval, zone: *mut c_void) -> c_int {
    // It is called in any case, as only it can fill in the zone.
    let result = match next::GETTIMEOFDAY.get() {
        // SAFETY: it has the same contract as this.
        Some(next) => unsafe { next(out, zone) },
        // SAFETY: the system call has the same contract as this.
        None => unsafe { libc::syscall(libc::SYS_gettimeofday, out, zone) as c_int },
    };
    if !out.is_null()
        && let Some(now) = intercepted()
    {
        let now = timeval {
            tv_sec: now.tv_sec,
            tv_usec: (now.tv_nsec / 1_000) as _,
        };
        // SAFETY: `out` is writable by the contract, since it is not null.
        unsafe { out.write(now) };
    }
    result
}

#[inline]
pub unsafe fn time(out: *mut time_t) -> time_t {
    if LENT_CLOCK.get().or(CURRENT.get()).is_none()
        && !HAS_INTERCEPTED.load(Relaxed)
        && let Some(next) = next::TIME.get()
    {
        // SAFETY: it has the same contract as this.
        return unsafe { next(out) };
    }
    let mut now = timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the pointer is to a local of the right type.
    unsafe { clock_gettime(libc::CLOCK_REALTIME, &raw mut now) };
    if !out.is_null() {
        // SAFETY: `out` is writable by the contract, since it is not null.
        unsafe { out.write(now.tv_sec) };
    }
    now.tv_sec
}

#[inline]
pub unsafe fn timespec_get(out: *mut timespec, base: c_int) -> c_int {
    const TIME_UTC: c_int = 1;
    if base == TIME_UTC {
        // SAFETY: `out` is writable by the contract.
        let result = unsafe { clock_gettime(libc::CLOCK_REALTIME, out) };
        if result == 0 {
            return base;
        }
    }
    match next::TIMESPEC_GET.get() {
        // SAFETY: it has the same contract as this.
        Some(next) => unsafe { next(out, base) },
        None => 0,
    }
}

#[inline]
pub unsafe fn secure_getenv(name: *const c_char) -> *mut c_char {
    // SAFETY: it takes only a number.
    let is_privileged = unsafe { libc::getauxval(libc::AT_SECURE) } != 0;
    if is_privileged {
        return ptr::null_mut();
    }
    // SAFETY: it has the same contract as this.
    unsafe { getenv(name) }
}

#[inline]
pub unsafe fn getenv(name: *const c_char) -> *mut c_char {
    if let Some(overlay) = CURRENT.get()
        && overlay.has_variables()
    {
        // SAFETY: `name` is a C string by the contract.
        let name = unsafe { CStr::from_ptr(name) };
        match overlay.lookup(name) {
            Some(Some(value)) => return value.as_ptr().cast_mut(),
            Some(None) => return ptr::null_mut(),
            None => {}
        }
    }
    match next::GETENV.get() {
        // SAFETY: it has the same contract as this.
        Some(next) => unsafe { next(name) },
        // SAFETY: it has the same contract as this.
        None => unsafe { search_environ(name) },
    }
}

/// Unlike the others this allocates and locks, as libc's own does.
pub unsafe fn setenv(name: *const c_char, value: *const c_char, replace: c_int) -> c_int {
    // SAFETY: `name` is a C string or null by the contract, and the next has the same contract.
    unsafe {
        note_writer(name);
        next::SETENV
            .get_or_resolve()
            .map_or(-1, |next| next(name, value, replace))
    }
}

pub unsafe fn unsetenv(name: *const c_char) -> c_int {
    // SAFETY: `name` is a C string or null by the contract, and the next has the same contract.
    unsafe {
        note_writer(name);
        next::UNSETENV
            .get_or_resolve()
            .map_or(-1, |next| next(name))
    }
}

/// `name` is a C string, or null.
unsafe fn note_writer(name: *const c_char) {
    if !name.is_null() {
        // SAFETY: it is not null.
        let name = unsafe { CStr::from_ptr(name) };
        drift::note_writer(OsStr::from_bytes(name.to_bytes()));
    }
}

/// Does what libc's `getenv` does, under the same contract.
#[cold]
unsafe fn search_environ(name: *const c_char) -> *mut c_char {
    unsafe extern "C" {
        static mut environ: *const *mut c_char;
    }
    // SAFETY: `name` is a C string by the contract.
    let name = unsafe { CStr::from_ptr(name) }.to_bytes();
    // SAFETY: the caller keeps the environment from changing.
    let entries = unsafe { environ };
    if entries.is_null() {
        return ptr::null_mut();
    }
    let mut index = 0;
    loop {
        // SAFETY: the array ends in a null, which has not been passed.
        let entry = unsafe { *entries.add(index) };
        if entry.is_null() {
            return ptr::null_mut();
        }
        // SAFETY: each entry is a C string.
        let text = unsafe { CStr::from_ptr(entry) }.to_bytes();
        if let Some(after_name) = text.strip_prefix(name)
            && after_name.starts_with(b"=")
        {
            return entry.wrapping_add(name.len() + 1);
        }
        index += 1;
    }
}

/// What a new thread needs in order to start under its creator's overlay.
#[derive(Clone, Copy)]
struct Inheritance {
    start: Start,
    argument: *mut c_void,
    overlay: Overlay,
}

/// Carries an [`Inheritance`] to a new thread, in place of an allocation.
struct Mailbox {
    is_taken: AtomicBool,
    contents: UnsafeCell<MaybeUninit<Inheritance>>,
}

// SAFETY: only the thread that set `is_taken`, and then the thread that it starts, touch the contents.
unsafe impl Sync for Mailbox {}

static MAILBOXES: [Mailbox; 256] = [const {
    Mailbox {
        is_taken: AtomicBool::new(false),
        contents: UnsafeCell::new(MaybeUninit::uninit()),
    }
}; 256];

impl Mailbox {
    /// Takes a free mailbox, and fills it.
    fn holding(inheritance: Inheritance) -> &'static Self {
        loop {
            for mailbox in &MAILBOXES {
                let was_taken = mailbox.is_taken.swap(true, Acquire);
                if !was_taken {
                    // SAFETY: this thread has just set `is_taken`.
                    unsafe { *mailbox.contents.get() = MaybeUninit::new(inheritance) };
                    return mailbox;
                }
            }
            // Each is held by a thread that releases it as soon as it runs.
            std::thread::yield_now();
        }
    }

    fn release(&self) {
        self.is_taken.store(false, Release);
    }
}

pub unsafe fn pthread_create(
    thread: *mut pthread_t,
    attributes: *const pthread_attr_t,
    start: Start,
    argument: *mut c_void,
) -> c_int {
    HOOKED.store(true, Relaxed);
    // There is no system call to fall back on, and whoever starts threads can allocate.
    let Some(next) = next::PTHREAD_CREATE.get_or_resolve() else {
        return libc::EAGAIN;
    };
    let Some(overlay) = CURRENT.get() else {
        // SAFETY: it has the same contract as this.
        return unsafe { next(thread, attributes, start, argument) };
    };
    let mailbox = Mailbox::holding(Inheritance {
        start,
        argument,
        overlay,
    });
    let address = ptr::from_ref(mailbox).cast_mut().cast();
    // SAFETY: the first two are the caller's, and `inherit` gets the full mailbox that it needs.
    let result = unsafe { next(thread, attributes, inherit, address) };
    if result != 0 {
        mailbox.release();
    }
    result
}

/// Starts a thread from a full [`Mailbox`], which its creator has no more use for.
unsafe extern "C-unwind" fn inherit(mailbox: *mut c_void) -> *mut c_void {
    // SAFETY: it points to an element of `MAILBOXES`.
    let mailbox = unsafe { &*mailbox.cast::<Mailbox>() };
    // SAFETY: the mailbox is full, and this thread's until it is released.
    let inheritance = unsafe { (*mailbox.contents.get()).assume_init() };
    mailbox.release();
    CURRENT.set(Some(inheritance.overlay));
    // SAFETY: the caller of `pthread_create` gave this routine for this argument.
    unsafe { (inheritance.start)(inheritance.argument) }
}
