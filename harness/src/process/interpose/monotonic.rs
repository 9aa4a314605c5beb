//! A monotonic clock that runs ahead of the system's, by a test's *lead*.
//!
//! std gives the kernel the deadline of a timed wait as a time on that clock, so with a lead of an
//! hour the wait would take an hour more. The hook for `syscall` takes the lead off again. parking_lot
//! and tokio give the kernel durations, which need no change.
//!
//! A thread may be asleep when the clock jumps, as an idle runtime's is. So a test's threads sleep in
//! slices, and a wait ends early once the lead is no longer the one by which its caller has reckoned.

#![allow(
    missing_docs,
    clippy::missing_safety_doc,
    reason = "each has the contract of the libc function of its name"
)]

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

pub use libc::epoll_event;
use libc::{c_int, c_long, clockid_t, timespec};

use super::next;
use super::overlay::{CURRENT, IS_MONOTONIC_HOOKED, Overlay};
use crate::util::real_time;
use crate::util::timebase::{Nanos, SECOND};

const CLOCKS: [clockid_t; 4] = [
    libc::CLOCK_MONOTONIC,
    libc::CLOCK_MONOTONIC_COARSE,
    libc::CLOCK_MONOTONIC_RAW,
    libc::CLOCK_BOOTTIME,
];

const MILLISECOND: Nanos = SECOND / 1_000;
const SLICE: Nanos = 20 * MILLISECOND;
const TIMED_OUT: c_long = -(libc::ETIMEDOUT as c_long);

thread_local! {
    /// The lead that this thread had when it last read the clock.
    static LEAD_SEEN: Cell<Nanos> = const { Cell::new(0) };
}

pub extern "C" fn announce_monotonic() {
    IS_MONOTONIC_HOOKED.store(true, Relaxed);
}

#[inline]
fn lead() -> Nanos {
    CURRENT.get().map_or(0, Overlay::monotonic_lead).into()
}

#[inline]
pub(super) fn add_lead(clock: clockid_t, time: &mut timespec) {
    if CURRENT.get().is_some() && CLOCKS.contains(&clock) && !real_time::IS_WANTED.get() {
        let lead = lead();
        LEAD_SEEN.set(lead);
        *time = to_timespec(to_nanos(time) + lead);
    }
}

fn has_jumped() -> bool {
    let lead = lead();
    LEAD_SEEN.replace(lead) < lead
}

fn real_now() -> Nanos {
    let mut now = to_timespec(0);
    // SAFETY: the pointer is to a local of the right type.
    unsafe {
        match next::CLOCK_GETTIME.get() {
            Some(next) => next(libc::CLOCK_MONOTONIC, &raw mut now),
            None => {
                libc::syscall(libc::SYS_clock_gettime, libc::CLOCK_MONOTONIC, &raw mut now) as c_int
            }
        }
    };
    to_nanos(&now)
}

fn to_nanos(time: &timespec) -> Nanos {
    Nanos::from(time.tv_sec) * SECOND + Nanos::from(time.tv_nsec)
}

fn to_timespec(nanos: Nanos) -> timespec {
    let nanos = nanos.max(0);
    timespec {
        tv_sec: (nanos / SECOND) as _,
        tv_nsec: (nanos % SECOND) as _,
    }
}

pub unsafe fn epoll_wait(
    epoll: c_int,
    events: *mut epoll_event,
    most: c_int,
    milliseconds: c_int,
) -> c_int {
    let Some(next) = next::EPOLL_WAIT.get_or_resolve() else {
        return fail(libc::ENOSYS) as c_int;
    };
    // SAFETY: it has the same contract as this.
    let wait = |milliseconds| unsafe { next(epoll, events, most, milliseconds) };
    let slice = (SLICE / MILLISECOND) as c_int;
    let mut left = milliseconds;
    while left > slice && CURRENT.get().is_some() {
        let started = real_now();
        let ready = wait(slice);
        if ready != 0 || has_jumped() {
            return ready;
        }
        let waited = (real_now() - started) / MILLISECOND;
        left = (Nanos::from(left) - waited).max(0) as c_int;
    }
    wait(left)
}

/// libc's takes any number of arguments. On these architectures, that is called as this one is.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline]
pub unsafe fn syscall(
    number: c_long,
    first: c_long,
    second: c_long,
    third: c_long,
    fourth: c_long,
    fifth: c_long,
    sixth: c_long,
) -> c_long {
    // SAFETY: the caller answers for the call. If this is changed, it is for another timeout.
    let call = |fourth| unsafe { to_kernel(number, [first, second, third, fourth, fifth, sixth]) };
    let operation = second as c_int & !libc::FUTEX_PRIVATE_FLAG;
    let is_wait = matches!(operation, libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET);
    let result = if number == libc::SYS_futex && is_wait && fourth != 0 && CURRENT.get().is_some() {
        // SAFETY: for these operations, the fourth argument points to the timeout.
        let timeout = to_nanos(unsafe { &*(fourth as *const timespec) });
        let wait = |timeout| call(std::ptr::from_ref(&to_timespec(timeout)) as c_long);
        if operation == libc::FUTEX_WAIT {
            wait_for(timeout, wait)
        } else {
            wait_until(timeout, wait)
        }
    } else {
        call(fourth)
    };
    if (-4095..0).contains(&result) {
        return fail(-result as c_int);
    }
    result
}

/// After a jump it returns as a wait does that was woken for no reason, which its caller must expect.
fn wait_for(duration: Nanos, wait: impl Fn(Nanos) -> c_long) -> c_long {
    let deadline = real_now() + duration;
    loop {
        let left = deadline - real_now();
        let result = wait(left.min(SLICE));
        if result != TIMED_OUT || left <= SLICE {
            return result;
        }
        if has_jumped() {
            return 0;
        }
    }
}

/// `deadline` is on the test's clock, and `wait` takes one on the system's.
fn wait_until(deadline: Nanos, wait: impl Fn(Nanos) -> c_long) -> c_long {
    loop {
        let real_deadline = deadline - lead();
        let end_of_slice = real_now() + SLICE;
        let result = wait(real_deadline.min(end_of_slice));
        if result != TIMED_OUT || real_deadline <= end_of_slice {
            return result;
        }
    }
}

fn fail(error: c_int) -> c_long {
    // SAFETY: it points to this thread's `errno`.
    unsafe { *libc::__errno_location() = error };
    -1
}

/// Returns the negative of an error's number.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline]
unsafe fn to_kernel(number: c_long, arguments: [c_long; 6]) -> c_long {
    let [first, second, third, fourth, fifth, sixth] = arguments;
    // It goes straight to the kernel, since an allocator may call before libc's can be looked up.
    let result: c_long;
    // SAFETY: this is the kernel's convention, and the caller answers for the call itself.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!(
            "syscall",
            inlateout("rax") number => result,
            in("rdi") first,
            in("rsi") second,
            in("rdx") third,
            in("r10") fourth,
            in("r8") fifth,
            in("r9") sixth,
            lateout("rcx") _,
            lateout("r11") _,
            options(nostack),
        );
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!(
            "svc 0",
            in("x8") number,
            inlateout("x0") first => result,
            in("x1") second,
            in("x2") third,
            in("x3") fourth,
            in("x4") fifth,
            in("x5") sixth,
            options(nostack),
        );
    }
    result
}
