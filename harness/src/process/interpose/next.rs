//! The definitions that the hooks hide, and pass their calls on to.
//!
//! That is libc's, unless the binary has a sanitizer. A sanitizer defines some of the same
//! functions, and crashes in a thread that its `pthread_create` did not start. Its definitions are
//! weak, so ours replace them, and they are in the binary itself, so `RTLD_NEXT` skips them. Each
//! has a second name, `__interceptor_NAME`, which is not exported: only the linker can find it.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::marker::PhantomData;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

use libc::{clockid_t, epoll_event, pthread_attr_t, pthread_t, time_t, timespec, timeval};

/// A thread's start routine. `pthread_exit` unwinds through it.
pub type Start = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;

/// A hidden definition. `F` is the type of a pointer to it.
pub(super) struct Next<F> {
    name: &'static CStr,
    interceptor: fn() -> *mut c_void,
    address: AtomicPtr<c_void>,
    function: PhantomData<F>,
}

#[cfg(target_arch = "x86_64")]
macro_rules! load_address {
    ($symbol:expr) => {
        concat!("mov {0}, qword ptr [rip + ", $symbol, "@GOTPCREL]")
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! load_address {
    ($symbol:expr) => {
        concat!(
            concat!("adrp {0}, :got:", $symbol, "\n"),
            concat!("ldr {0}, [{0}, :got_lo12:", $symbol, "]"),
        )
    };
}

/// Evaluates to the address of a symbol, or to null if the binary has none of that name.
///
/// Stable Rust has weak references only in assembly.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! weak_address {
    ($symbol:expr) => {{
        let address: *mut c_void;
        // SAFETY: this only loads the symbol's entry in the global offset table.
        unsafe {
            std::arch::asm!(
                concat!(".weak ", $symbol),
                load_address!($symbol),
                out(reg) address,
                options(pure, readonly, nostack, preserves_flags),
            );
        }
        address
    }};
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
macro_rules! weak_address {
    ($symbol:expr) => {
        ptr::null_mut()
    };
}

/// Declares a static for each function, and `resolve`.
macro_rules! definitions {
    ($($static:ident = fn $name:ident($($parameter:ty),*) -> $output:ty;)*) => {
        $(
            pub(super) static $static: Next<unsafe extern "C" fn($($parameter),*) -> $output> =
                Next::new(
                    concat!(stringify!($name), "\0"),
                    || weak_address!(concat!("__interceptor_", stringify!($name))),
                );
        )*

        /// Looks up every definition. It may allocate.
        pub extern "C" fn resolve() {
            $($static.resolve();)*
        }
    };
}

definitions! {
    CLOCK_GETTIME = fn clock_gettime(clockid_t, *mut timespec) -> c_int;
    EPOLL_WAIT = fn epoll_wait(c_int, *mut epoll_event, c_int, c_int) -> c_int;
    GETTIMEOFDAY = fn gettimeofday(*mut timeval, *mut c_void) -> c_int;
    TIME = fn time(*mut time_t) -> time_t;
    TIMESPEC_GET = fn timespec_get(*mut timespec, c_int) -> c_int;
    GETENV = fn getenv(*const c_char) -> *mut c_char;
    SETENV = fn setenv(*const c_char, *const c_char, c_int) -> c_int;
    UNSETENV = fn unsetenv(*const c_char) -> c_int;
    PTHREAD_CREATE =
        fn pthread_create(*mut pthread_t, *const pthread_attr_t, Start, *mut c_void) -> c_int;
}

impl<F> Next<F> {
    const fn new(name: &'static str, interceptor: fn() -> *mut c_void) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else {
            panic!("the name should end in a NUL");
        };
        Self {
            name,
            interceptor,
            address: AtomicPtr::new(ptr::null_mut()),
            function: PhantomData,
        }
    }

    /// Looks up the definition. It may allocate.
    pub fn resolve(&self) {
        let mut address = (self.interceptor)();
        if address.is_null() {
            // SAFETY: the name is a C string that outlives the call.
            address = unsafe { libc::dlsym(libc::RTLD_NEXT, self.name.as_ptr()) };
        }
        self.address.store(address, Relaxed);
    }

    /// It may allocate.
    pub fn get_or_resolve(&self) -> Option<F> {
        if self.get().is_none() {
            self.resolve();
        }
        self.get()
    }

    /// Returns `None` until the definition has been looked up.
    #[inline]
    pub fn get(&self) -> Option<F> {
        let address = self.address.load(Relaxed);
        // SAFETY: each static's `F` is a pointer to the function of its name, and an optional
        // function pointer is laid out as a pointer, with null for `None`.
        unsafe { mem::transmute_copy(&address) }
    }
}
