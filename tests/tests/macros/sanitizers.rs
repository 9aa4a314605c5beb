//! `interpose!()` in a binary that has a sanitizer, which hooks the same functions.

use session_test_tests::assert_has;

use crate::package::{Package, Printed};

const SOURCE: &str = r#"
use std::time::{Duration, SystemTime};
use std::{env, hint, thread};

use session_test::{Env, prelude::*};

session_test::interpose!();

#[session_test]
fn sound(clock: Clock, env: Env) {
    clock.intercept();
    clock.advance(Duration::from_secs(24 * 3600));
    env.set("EDITOR", "ed");
    assert_eq!(thread::spawn(SystemTime::now).join().unwrap(), clock.now());
    assert_eq!(thread::spawn(|| env::var("EDITOR")).join().unwrap().unwrap(), "ed");
}

#[session_test]
fn uses_after_free() {
    let freed = hint::black_box(vec![1_u8]).as_ptr();
    hint::black_box(unsafe { *freed });
}
"#;

fn run_under(sanitizer: &str, test: &str) -> Printed {
    let build = format!(
        "RUSTC_BOOTSTRAP=1 rustc --edition 2024 --test it.rs \"$@\" \
         -Zsanitizer={sanitizer} -Cunsafe-allow-abi-mismatch=sanitizer"
    );
    // The locks of the prebuilt libraries are invisible to the sanitizer, so its races are false.
    let run = format!("TSAN_OPTIONS=report_bugs=0 ./it {test}");
    let package = Package::new("").file("it.rs", SOURCE);
    package.shell(&format!("{build} && {run}"))
}

#[test]
#[cfg_attr(
    not(snapshot_toolchain),
    ignore = "the unstable flags are those of Rust 1.95"
)]
fn a_sound_test_passes_and_leaks_nothing() {
    for sanitizer in ["address", "leak", "thread"] {
        let run = run_under(sanitizer, "sound");
        assert!(run.has_succeeded, "{run}");
        assert_has(run, "1 passed");
    }
}

#[test]
#[cfg_attr(
    not(snapshot_toolchain),
    ignore = "the unstable flags are those of Rust 1.95"
)]
fn a_real_fault_is_still_found() {
    let run = run_under("address", "uses_after_free");
    assert_has(run, "AddressSanitizer: heap-use-after-free");
}
