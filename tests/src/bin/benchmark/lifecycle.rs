//! The CPU time of a lifecycle check on a manager in memory.

use crate::growth::subjects_package;
use crate::pairs::print_row;
use crate::scratch::{children_cpu_seconds, time_tests};

const ROUNDS: usize = 9;

pub fn all() -> anyhow::Result<()> {
    let binary = subjects_package()?.build(&["--test", "subjects"])?;
    let before = children_cpu_seconds()?;
    for _ in 0..ROUNDS {
        time_tests(&binary, &["--exact", "checks_a_lifecycle"], 1)?;
    }
    let mean = (children_cpu_seconds()? - before) / ROUNDS as f64;
    let work = "a lifecycle check in memory (CPU time)";
    print_row(work, Default::default(), mean, " s", Some(1.0));
    Ok(())
}
