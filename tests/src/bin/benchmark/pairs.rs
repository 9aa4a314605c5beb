//! Paired measurements, and the table of their medians.

use std::time::Duration;

use anyhow::Result;

/// Each measurement, with that of the baseline taken right beside it.
#[derive(Debug, Default)]
pub struct Pairs(pub Vec<(f64, f64)>);

/// Measures the baseline and then each contender, round after round, so that drift hits all alike.
pub fn alternate<T: Copy, const N: usize>(
    rounds: usize,
    baseline: T,
    contenders: [T; N],
    mut measure: impl FnMut(T) -> Result<f64>,
) -> Result<[Pairs; N]> {
    let mut all = contenders.map(|_| Pairs::default());
    for _ in 0..rounds {
        let base = measure(baseline)?;
        for (pairs, contender) in all.iter_mut().zip(contenders) {
            pairs.0.push((measure(contender)?, base));
        }
    }
    Ok(all)
}

pub fn print_heading() {
    println!(
        "{:<52} {:>10} {:>10} {:>9}  target",
        "work", "measured", "baseline", "result"
    );
}

/// `target` is the most that `result` may be; a peer's row has none.
pub fn print_row(
    work: &str,
    [measured, baseline]: [String; 2],
    result: f64,
    unit: &str,
    target: Option<f64>,
) {
    let verdict = target.map(|most| {
        format!(
            "at most {most}{unit}: {}",
            if result <= most { "met" } else { "MISSED" }
        )
    });
    let result = format!("{result:.*}{unit}", if result.abs() < 0.1 { 3 } else { 2 });
    println!(
        "{work:<52} {measured:>10} {baseline:>10} {result:>9}  {}",
        verdict.unwrap_or_default()
    );
}

impl Pairs {
    pub fn median(&self, of: impl Fn(f64, f64) -> f64) -> f64 {
        let mut values: Vec<_> = self
            .0
            .iter()
            .map(|&(measured, baseline)| of(measured, baseline))
            .collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    }

    /// The median of each side, as times.
    pub fn times(&self) -> [String; 2] {
        [
            self.median(|measured, _| measured),
            self.median(|_, baseline| baseline),
        ]
        .map(|seconds| format!("{:.1?}", Duration::from_secs_f64(seconds)))
    }

    pub fn print_ratio(&self, work: &str, target: Option<f64>) {
        print_row(
            work,
            self.times(),
            self.median(|measured, baseline| measured / baseline),
            "x",
            target,
        );
    }
}
