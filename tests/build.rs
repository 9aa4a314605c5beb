//! Sets a `cfg` for what some tests need of the machine, as libtest cannot ignore a test at run time.
//!
//! | `cfg` | Is set |
//! |---|---|
//! | `snapshot_toolchain` | On the toolchain whose messages are in `ui/`, and whose unstable flags the tests of sanitizers use |
//! | `namespaces` | If this user may create user, mount and pid namespaces |
//! | `tracer` | If strace is there, and may trace |

use std::env;
use std::process::Command;

fn main() {
    println!("cargo::rustc-check-cfg=cfg(snapshot_toolchain, namespaces, tracer)");
    println!("cargo::rerun-if-changed=build.rs");
    let rustc = env::var_os("RUSTC").expect("cargo names the compiler");
    let version = Command::new(rustc)
        .arg("--version")
        .output()
        .expect("the compiler runs");
    if version.stdout.starts_with(b"rustc 1.95.") {
        println!("cargo::rustc-cfg=snapshot_toolchain");
    }

    let unshare = Command::new("unshare")
        .args([
            "--map-root-user",
            "--mount",
            "--pid",
            "--fork",
            "--mount-proc",
            "true",
        ])
        .output();
    if unshare.is_ok_and(|output| output.status.success()) {
        println!("cargo::rustc-cfg=namespaces");
    }

    let strace = Command::new("strace").arg("true").output();
    if strace.is_ok_and(|output| output.status.success()) {
        println!("cargo::rustc-cfg=tracer");
    }
}
