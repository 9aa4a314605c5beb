//! The macro that puts the hooks in a test binary.

/// Gives each test of this binary a wall clock, environment and working directory of its own,
/// in code that knows nothing of the harness.
///
/// Call it once, at the top level of a test binary. It defines `clock_gettime`, `gettimeofday`,
/// `time`, `timespec_get`, `getenv`, `secure_getenv` and `pthread_create`, which answer from the
/// test's [`Clock::intercept`](crate::Clock::intercept) and [`Env`](crate::Env), and otherwise pass
/// the call on to libc. Its `setenv` and `unsetenv` only note who has called, for reports.
///
/// `interpose!(monotonic)` also defines `syscall` and `epoll_wait`, which
/// [`Clock::intercept_monotonic`](crate::Clock::intercept_monotonic) needs.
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
///     clock.advance(Duration::from_secs(24 * 3600));
///     env.set("LANG", "fr_FR");
///
///     assert_eq!(SystemTime::now(), clock.now());
///     assert_eq!(std::env::var("LANG").unwrap(), "fr_FR");
/// }
/// ```
///
/// On any target but 64-bit Linux with a dynamic glibc, the call is a compile error.
///
/// # Finer points
///
/// - A thread inherits from the thread that starts it. Shared constructors, the shared runtime and
///   the harness's own deadlines always see real values.
/// - What a test has set or removed through `Env` hides the real variable, and any later `set_var` of it.
/// - Each test also has its own umask, which comes with its working directory.
/// - Under `start_paused`, a `tokio::time::advance` in a plain `tokio::spawn` task reaches an
///   intercepted clock only when the body is next polled or the runtime next parks.
/// - Variables and intercepted clocks are never freed, so that a pointer from `getenv` stays valid.
///   They stay reachable, so a leak checker does not count them.
/// - Threads that outlive the test go back to the real clocks and variables. If the body has timed
///   out while it blocked its thread, they keep the test's directory.
///
/// # `monotonic`
///
/// This form needs x86-64 or AArch64. Timed waits of std and parking_lot take their own time, and end within
/// 20 ms of a jump past their deadline. `thread::sleep` does not. C
/// code that waits until a time on the monotonic clock oversleeps by the jump. Clocks that read the
/// processor's counter, as quanta's does, do not move.
///
/// # Under a sanitizer
///
/// On x86-64 and AArch64 the hooks pass their calls on to the sanitizer's own, so they work with
/// `-Zsanitizer=address`, `leak`, `thread` and `memory`. The last two need `-Zbuild-std`, as for any
/// Rust program. On other architectures, use `isolate`.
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
                fn setenv(name: *const c::c_char, value: *const c::c_char, replace: c::c_int) -> c::c_int;
                fn unsetenv(name: *const c::c_char) -> c::c_int;
                fn pthread_create(
                    thread: *mut c::pthread_t,
                    attributes: *const c::pthread_attr_t,
                    start: c::Start,
                    argument: *mut c::c_void
                ) -> c::c_int;
            );
        };
    };
    (monotonic) => {
        $crate::interpose!();

        const _: () = {
            use $crate::__private::hooks as c;

            #[used]
            #[unsafe(link_section = ".init_array")]
            static ANNOUNCE: extern "C" fn() = c::announce_monotonic;

            $crate::interpose!(@define c:
                fn epoll_wait(epoll: c::c_int, events: *mut c::epoll_event, most: c::c_int, timeout: c::c_int) -> c::c_int;
                fn syscall(
                    number: c::c_long,
                    first: c::c_long,
                    second: c::c_long,
                    third: c::c_long,
                    fourth: c::c_long,
                    fifth: c::c_long,
                    sixth: c::c_long
                ) -> c::c_long;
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
