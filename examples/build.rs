//! Sets `cfg(postgres)` when a cluster is at hand. libtest cannot ignore a test at run time.

const URL_VARIABLE: &str = "EXAMPLES_POSTGRES_URL";

fn main() {
    println!("cargo::rustc-check-cfg=cfg(postgres)");
    println!("cargo::rerun-if-env-changed={URL_VARIABLE}");
    if std::env::var_os(URL_VARIABLE).is_some_and(|url| !url.is_empty()) {
        println!("cargo::rustc-cfg=postgres");
    }
}
