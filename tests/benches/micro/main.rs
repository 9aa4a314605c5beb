//! Measurements inside a test process. Each prints pairs for the `benchmark` binary to read.

mod manager;
mod proxy;
mod sys;
mod tracked;
mod wake_up;

fn report(name: &str, ours: f64, baseline: f64) {
    println!("\npair {name} {ours} {baseline}");
}
