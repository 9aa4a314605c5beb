//! A monotonic clock that runs ahead of the system's, by a test's *lead*.
//!
//! std gives the kernel the deadline of a timed wait as a time on that clock, so with a lead of an
//! hour the wait would take an hour more. The hook for `syscall` takes the lead off again. parking_lot
//! and tokio give the kernel durations, which need no change.

#![allow(
    missing_docs,
    clippy::missing_safety_doc,
    reason = "it has the contract of libc's `syscall`"
)]

use std::sync::atomic::Ordering::Relaxed;

use libc::{c_int, c_long, clockid_t, timespec};

use super::overlay::{CURRENT, IS_MONOTONIC_HOOKED, Overlay};
use crate::util::real_time;
use crate::util::timebase::{Nanos, SECOND};

const CLOCKS: [clockid_t; 4] = [
    libc::CLOCK_MONOTONIC,
    libc::CLOCK_MONOTONIC_COARSE,
    libc::CLOCK_MONOTONIC_RAW,
    libc::CLOCK_BOOTTIME,
];

pub extern "C" fn announce_monotonic() {
    IS_MONOTONIC_HOOKED.store(true, Relaxed);
}

#[inline]
fn lead() -> Nanos {
    CURRENT.get().map_or(0, Overlay::monotonic_lead).into()
}

#[inline]
pub(super) fn add_lead(clock: clockid_t, time: &mut timespec) {
    let lead = lead();
    if lead != 0 && CLOCKS.contains(&clock) && !real_time::IS_WANTED.get() {
        *time = moved(time, lead);
    }
}

fn moved(time: &timespec, by: Nanos) -> timespec {
    let nanos = Nanos::from(time.tv_sec) * SECOND + Nanos::from(time.tv_nsec) + by;
    let nanos = nanos.max(0);
    timespec {
        tv_sec: (nanos / SECOND) as _,
        tv_nsec: (nanos % SECOND) as _,
    }
}

/// libc's takes any number of arguments. On these architectures, that is called as this one is.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline]
pub unsafe fn syscall(
    number: c_long,
    first: c_long,
    second: c_long,
    third: c_long,
    mut fourth: c_long,
    fifth: c_long,
    sixth: c_long,
) -> c_long {
    let real_deadline;
    let operation = second as c_int & !libc::FUTEX_PRIVATE_FLAG;
    if number == libc::SYS_futex && operation == libc::FUTEX_WAIT_BITSET && fourth != 0 {
        // SAFETY: for this operation, the fourth argument points to the deadline.
        let deadline = unsafe { &*(fourth as *const timespec) };
        real_deadline = moved(deadline, -lead());
        fourth = &raw const real_deadline as c_long;
    }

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
    if (-4095..0).contains(&result) {
        // SAFETY: it points to this thread's `errno`.
        unsafe { *libc::__errno_location() = -result as c_int };
        return -1;
    }
    result
}
