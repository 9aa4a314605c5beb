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
use std::ffi::CStr;
use std::mem::{self, MaybeUninit};
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

pub use libc::{
    c_char, c_int, c_void, clockid_t, pthread_attr_t, pthread_t, time_t, timespec, timeval,
};

use super::overlay::{CURRENT, HOOKED, Overlay};
use crate::util::timebase::SECOND;

/// Gives each test of this binary a wall clock, environment and working directory of its own,
/// in code that knows nothing of the harness.
///
/// Call it once, at the top level of a test binary. It defines `clock_gettime`, `gettimeofday`,
/// `time`, `timespec_get`, `getenv`, `secure_getenv` and `pthread_create`, which answer from the
/// test's [`Clock::intercept`](crate::Clock::intercept) and [`Env`](crate::Env), and otherwise pass
/// the call on to libc.
///
/// ```test_harness
/// use std::time::{Duration, SystemTime};
/// use session_test::{Env, prelude::*};
///
/// session_test::interpose!();
///
/// #[session_test]
/// fn tomorrow_in_france(clock: Clock, env: Env) {
///     clock.intercept();
///     clock.advance(Duration::from_hours(24));
///     env.set("LANG", "fr_FR");
///
///     assert_eq!(SystemTime::now(), clock.now());
///     assert_eq!(std::env::var("LANG").unwrap(), "fr_FR");
/// }
/// ```
#[macro_export]
macro_rules! interpose {
    () => {
        const _: () = {
            use $crate::__private::hooks as c;

            #[used]
            #[unsafe(link_section = ".init_array")]
            static RESOLVE: extern "C" fn() = c::resolve;

            $crate::interpose!(@define c:
                fn clock_gettime(id: c::clockid_t, out: *mut c::timespec) -> c::c_int;
                fn gettimeofday(out: *mut c::timeval, zone: *mut c::c_void) -> c::c_int;
                fn time(out: *mut c::time_t) -> c::time_t;
                fn timespec_get(out: *mut c::timespec, base: c::c_int) -> c::c_int;
                fn getenv(name: *const c::c_char) -> *mut c::c_char;
                fn secure_getenv(name: *const c::c_char) -> *mut c::c_char;
                fn pthread_create(
                    thread: *mut c::pthread_t,
                    attributes: *const c::pthread_attr_t,
                    start: c::Start,
                    argument: *mut c::c_void
                ) -> c::c_int;
            );
        };
    };
    (@define $hooks:ident: $(fn $name:ident($($parameter:ident: $type:ty),*) -> $output:ty;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> $output {
            // SAFETY: the hook's contract is that of the libc function, which our caller keeps.
            unsafe { $hooks::$name($($parameter),*) }
        }
    )*};
}

/// A thread's start routine. `pthread_exit` unwinds through it.
pub type Start = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;

/// The definition that a hook hides.
struct Next {
    name: &'static CStr,
    address: AtomicPtr<c_void>,
}

static CLOCK_GETTIME: Next = Next::new(c"clock_gettime");
static GETTIMEOFDAY: Next = Next::new(c"gettimeofday");
static TIME: Next = Next::new(c"time");
static TIMESPEC_GET: Next = Next::new(c"timespec_get");
static GETENV: Next = Next::new(c"getenv");
static PTHREAD_CREATE: Next = Next::new(c"pthread_create");

impl Next {
    const fn new(name: &'static CStr) -> Self {
        Self {
            name,
            address: AtomicPtr::new(ptr::null_mut()),
        }
    }

    fn resolve(&self) {
        // SAFETY: the name is a C string that outlives the call.
        let address = unsafe { libc::dlsym(libc::RTLD_NEXT, self.name.as_ptr()) };
        self.address.store(address, Relaxed);
    }

    /// `F` must be the type of a pointer to this function.
    #[inline]
    unsafe fn get<F>(&self) -> Option<F> {
        // SAFETY: an optional function pointer is laid out as a pointer, with null for none.
        unsafe { mem::transmute_copy(&self.address.load(Relaxed)) }
    }
}

pub extern "C" fn resolve() {
    CLOCK_GETTIME.resolve();
    GETTIMEOFDAY.resolve();
    TIME.resolve();
    TIMESPEC_GET.resolve();
    GETENV.resolve();
    PTHREAD_CREATE.resolve();
}

/// Returns the calling test's time, if it intercepts the clock.
#[inline]
fn intercepted() -> Option<timespec> {
    let nanos = CURRENT.get()?.clock()?.read();
    Some(timespec {
        tv_sec: nanos.div_euclid(SECOND) as _,
        tv_nsec: nanos.rem_euclid(SECOND) as _,
    })
}

#[inline]
pub unsafe fn clock_gettime(id: clockid_t, out: *mut timespec) -> c_int {
    let is_wall_clock = matches!(id, libc::CLOCK_REALTIME | libc::CLOCK_REALTIME_COARSE);
    // SAFETY: `out` is null or writable by the contract, and the type given to `get` is libc's.
    unsafe {
        if is_wall_clock
            && !out.is_null()
            && let Some(now) = intercepted()
        {
            out.write(now);
            return 0;
        }
        match CLOCK_GETTIME.get::<unsafe extern "C" fn(clockid_t, *mut timespec) -> c_int>() {
            Some(next) => next(id, out),
            None => libc::syscall(libc::SYS_clock_gettime, id, out) as c_int,
        }
    }
}

#[inline]
pub unsafe fn gettimeofday(out: *mut timeval, zone: *mut c_void) -> c_int {
    // SAFETY: both are null or writable by the contract, and the type given to `get` is libc's.
    unsafe {
        // Called in any case, as only it can fill in the zone.
        let result =
            match GETTIMEOFDAY.get::<unsafe extern "C" fn(*mut timeval, *mut c_void) -> c_int>() {
                Some(next) => next(out, zone),
                None => libc::syscall(libc::SYS_gettimeofday, out, zone) as c_int,
            };
        if !out.is_null()
            && let Some(now) = intercepted()
        {
            out.write(timeval {
                tv_sec: now.tv_sec,
                tv_usec: (now.tv_nsec / 1_000) as _,
            });
        }
        result
    }
}

#[inline]
pub unsafe fn time(out: *mut time_t) -> time_t {
    // SAFETY: `out` is null or writable by the contract, and the type given to `get` is libc's.
    unsafe {
        let now = match (
            intercepted(),
            TIME.get::<unsafe extern "C" fn(*mut time_t) -> time_t>(),
        ) {
            (Some(now), _) => now,
            (None, Some(next)) => return next(out),
            (None, None) => {
                let mut now = timespec {
                    tv_sec: 0,
                    tv_nsec: 0,
                };
                clock_gettime(libc::CLOCK_REALTIME, &raw mut now);
                now
            }
        };
        if !out.is_null() {
            out.write(now.tv_sec);
        }
        now.tv_sec
    }
}

#[inline]
pub unsafe fn timespec_get(out: *mut timespec, base: c_int) -> c_int {
    const TIME_UTC: c_int = 1;
    // SAFETY: `out` is writable by the contract, and the type given to `get` is libc's.
    unsafe {
        match TIMESPEC_GET.get::<unsafe extern "C" fn(*mut timespec, c_int) -> c_int>() {
            _ if base == TIME_UTC && clock_gettime(libc::CLOCK_REALTIME, out) == 0 => base,
            Some(next) => next(out, base),
            None => 0,
        }
    }
}

#[inline]
pub unsafe fn secure_getenv(name: *const c_char) -> *mut c_char {
    // SAFETY: `getauxval` takes only a number, and `getenv` has the same contract as this.
    unsafe {
        if libc::getauxval(libc::AT_SECURE) == 0 {
            getenv(name)
        } else {
            ptr::null_mut()
        }
    }
}

#[inline]
pub unsafe fn getenv(name: *const c_char) -> *mut c_char {
    // SAFETY: `name` is a C string by the contract, and the type given to `get` is libc's.
    unsafe {
        if let Some(overlay) = CURRENT.get()
            && overlay.has_variables()
            && let Some(value) = overlay.lookup(CStr::from_ptr(name))
        {
            return value.map_or(ptr::null_mut(), |value| value.as_ptr().cast_mut());
        }
        match GETENV.get::<unsafe extern "C" fn(*const c_char) -> *mut c_char>() {
            Some(next) => next(name),
            None => search_environ(CStr::from_ptr(name)),
        }
    }
}

#[cold]
unsafe fn search_environ(name: &CStr) -> *mut c_char {
    unsafe extern "C" {
        static environ: *const *mut c_char;
    }
    // SAFETY: `environ` is null or a null-terminated array of C strings, which `getenv`'s caller
    // keeps from changing. The result points into the string that was just measured.
    unsafe {
        let mut entry = environ;
        while !entry.is_null() && !(*entry).is_null() {
            if let Some([b'=', ..]) = CStr::from_ptr(*entry)
                .to_bytes()
                .strip_prefix(name.to_bytes())
            {
                return (*entry).add(name.count_bytes() + 1);
            }
            entry = entry.add(1);
        }
    }
    ptr::null_mut()
}

/// Carries a start routine and an overlay to a new thread, in place of an allocation.
struct StartArguments {
    is_taken: AtomicBool,
    contents: UnsafeCell<MaybeUninit<(Start, *mut c_void, Overlay)>>,
}

// SAFETY: only the thread that set `is_taken`, and then the thread that it starts, touch the contents.
unsafe impl Sync for StartArguments {}

static START_ARGUMENTS: [StartArguments; 256] = [const {
    StartArguments {
        is_taken: AtomicBool::new(false),
        contents: UnsafeCell::new(MaybeUninit::uninit()),
    }
}; 256];

pub unsafe fn pthread_create(
    thread: *mut pthread_t,
    attributes: *const pthread_attr_t,
    start: Start,
    argument: *mut c_void,
) -> c_int {
    type Create =
        unsafe extern "C" fn(*mut pthread_t, *const pthread_attr_t, Start, *mut c_void) -> c_int;

    unsafe extern "C-unwind" fn inherit(arguments: *mut c_void) -> *mut c_void {
        // SAFETY: the creator passed an element that it had filled, and has no more use for it.
        unsafe {
            let arguments = &*arguments.cast::<StartArguments>();
            let (start, argument, overlay) = (*arguments.contents.get()).assume_init();
            arguments.is_taken.store(false, Release);
            CURRENT.set(Some(overlay));
            start(argument)
        }
    }

    HOOKED.store(true, Relaxed);
    if PTHREAD_CREATE.address.load(Relaxed).is_null() {
        // There is no system call to fall back on, and whoever starts threads can allocate.
        PTHREAD_CREATE.resolve();
    }
    // SAFETY: the arguments are the caller's, `Create` is libc's type, and the element is ours
    // from when we take it until the new thread, or a failure, gives it back.
    unsafe {
        let Some(next) = PTHREAD_CREATE.get::<Create>() else {
            return libc::EAGAIN;
        };
        let Some(overlay) = CURRENT.get() else {
            return next(thread, attributes, start, argument);
        };
        let arguments = loop {
            match START_ARGUMENTS
                .iter()
                .find(|arguments| !arguments.is_taken.swap(true, Acquire))
            {
                Some(free) => break free,
                // Each is held by a thread that frees it as soon as it runs.
                None => std::thread::yield_now(),
            }
        };
        (*arguments.contents.get()).write((start, argument, overlay));
        let result = next(
            thread,
            attributes,
            inherit,
            ptr::from_ref(arguments).cast_mut().cast(),
        );
        if result != 0 {
            arguments.is_taken.store(false, Release);
        }
        result
    }
}
