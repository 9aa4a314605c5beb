//! C's view of the clock and the environment, and the odd places from which C asks for it.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::OnceLock;
use std::{io, mem, ptr};

/// The variable that a [`Reading`] looks for.
pub const PROBE: &str = "INTERPOSED_PROBE";

/// What the hooked functions say, gathered without allocating.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reading {
    /// By both realtime clocks, `gettimeofday`, `time` and `timespec_get`.
    pub seconds: [i64; 5],
    /// By `getenv` and `secure_getenv`.
    pub probe: [Option<&'static CStr>; 2],
}

unsafe extern "C" {
    fn secure_getenv(name: *const c_char) -> *mut c_char;
    fn timespec_get(out: *mut libc::timespec, base: c_int) -> c_int;
}

impl Reading {
    pub fn take() -> Self {
        const TIME_UTC: c_int = 1;
        let [fine, coarse] =
            [libc::CLOCK_REALTIME, libc::CLOCK_REALTIME_COARSE].map(|id| clock(id).unwrap());
        let mut day = libc::timeval {
            tv_sec: 0,
            tv_usec: 0,
        };
        let mut stored = 0;
        let mut utc = ZERO;
        // SAFETY: each pointer is to a local of the right type or a C string, and no test changes
        // the real environment, so what `getenv` returns stays.
        unsafe {
            assert_eq!(libc::gettimeofday(&raw mut day, ptr::null_mut()), 0);
            assert_eq!(libc::time(&raw mut stored), stored);
            assert_eq!(timespec_get(&raw mut utc, TIME_UTC), TIME_UTC);
            let values = [libc::getenv, secure_getenv].map(|get| get(c"INTERPOSED_PROBE".as_ptr()));
            Self {
                seconds: [fine, coarse, day.tv_sec, stored, utc.tv_sec],
                probe: values.map(|value| {
                    if value.is_null() {
                        None
                    } else {
                        Some(CStr::from_ptr(value))
                    }
                }),
            }
        }
    }
}

const ZERO: libc::timespec = libc::timespec {
    tv_sec: 0,
    tv_nsec: 0,
};

/// The seconds on one of libc's clocks.
pub fn clock(id: libc::clockid_t) -> io::Result<i64> {
    let mut now = ZERO;
    // SAFETY: the pointer is to a local of the right type.
    if unsafe { libc::clock_gettime(id, &raw mut now) } == 0 {
        Ok(now.tv_sec)
    } else {
        Err(io::Error::last_os_error())
    }
}

/// The real seconds since 1970, from the kernel itself.
pub fn kernel_seconds() -> i64 {
    let mut now = ZERO;
    // SAFETY: the pointer is to a local of the right type.
    let result =
        unsafe { libc::syscall(libc::SYS_clock_gettime, libc::CLOCK_REALTIME, &raw mut now) };
    assert_eq!(result, 0);
    now.tv_sec
}

/// The result of the `time` that the dynamic linker gives to shared libraries.
pub fn time_in_a_shared_library() -> i64 {
    // SAFETY: the symbol exists and has this type, and takes a null pointer.
    unsafe {
        let time: unsafe extern "C" fn(*mut i64) -> i64 =
            mem::transmute(libc::dlsym(libc::RTLD_DEFAULT, c"time".as_ptr()));
        time(ptr::null_mut())
    }
}

/// Taken before `main`: first before the hooks have looked up libc's functions, and then after.
pub static BEFORE_MAIN: [OnceLock<Reading>; 2] = [const { OnceLock::new() }; 2];

extern "C" fn read_before_main<const SLOT: usize>() {
    BEFORE_MAIN[SLOT].get_or_init(Reading::take);
}

#[used]
#[unsafe(link_section = ".init_array.00200")]
static EARLY: extern "C" fn() = read_before_main::<0>;
#[used]
#[unsafe(link_section = ".init_array")]
static LATE: extern "C" fn() = read_before_main::<1>;

/// Has a C thread fill `slot` from a key's destructor, which runs after Rust's thread-locals have
/// gone.
pub fn read_as_a_c_thread_exits(slot: &'static OnceLock<Reading>) {
    extern "C" fn destructor(slot: *mut c_void) {
        // SAFETY: the key's value is the `'static` reference that `start` was given.
        unsafe { &*slot.cast::<OnceLock<Reading>>() }.get_or_init(Reading::take);
    }

    extern "C" fn start(slot: *mut c_void) -> *mut c_void {
        let mut key = 0;
        // SAFETY: the key is a local, and the destructor expects this value.
        unsafe {
            libc::pthread_key_create(&raw mut key, Some(destructor));
            libc::pthread_setspecific(key, slot);
        }
        slot
    }

    let slot = ptr::from_ref(slot).cast_mut().cast();
    let mut thread = 0;
    let mut result = ptr::null_mut();
    // SAFETY: the pointers are to locals or null, and the thread is joined once.
    unsafe {
        assert_eq!(
            libc::pthread_create(&raw mut thread, ptr::null(), start, slot),
            0
        );
        assert_eq!(libc::pthread_join(thread, &raw mut result), 0);
    }
    assert_eq!(result, slot);
}

thread_local! {
    static SPYING: Cell<bool> = const { Cell::new(false) };
    static SEEN: Cell<(usize, Option<Reading>)> = const { Cell::new((0, None)) };
}

/// Runs `work`, and returns how often it allocated and what the allocator last read meanwhile.
pub fn spy_on_allocations(work: impl FnOnce()) -> (usize, Option<Reading>) {
    SPYING.set(true);
    work();
    SPYING.set(false);
    SEEN.take()
}

/// Asks for the time and the environment as it allocates, as jemalloc and mimalloc do.
struct Inquisitive;

#[global_allocator]
static ALLOCATOR: Inquisitive = Inquisitive;

// SAFETY: the system's allocator does all the allocating.
unsafe impl GlobalAlloc for Inquisitive {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if SPYING.get() {
            SEEN.set((SEEN.get().0 + 1, Some(Reading::take())));
        }
        // SAFETY: the contract is the caller's.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the contract is the caller's.
        unsafe { System.dealloc(pointer, layout) }
    }
}
