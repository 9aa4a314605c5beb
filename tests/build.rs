//! Sets `cfg(snapshot_toolchain)` on the toolchain whose messages are in `ui/`, and whose unstable
//! flags the tests of sanitizers use.

use std::env;
use std::process::Command;

fn main() {
    println!("cargo::rustc-check-cfg=cfg(snapshot_toolchain)");
    println!("cargo::rerun-if-changed=build.rs");
    let rustc = env::var_os("RUSTC").expect("cargo names the compiler");
    let version = Command::new(rustc)
        .arg("--version")
        .output()
        .expect("the compiler runs");
    if version.stdout.starts_with(b"rustc 1.95.") {
        println!("cargo::rustc-cfg=snapshot_toolchain");
    }
}
