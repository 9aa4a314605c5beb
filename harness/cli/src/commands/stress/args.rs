//! The arguments of `stress`.

use std::num::NonZeroUsize;
use std::time::Duration;

use crate::cargo;
use crate::libtest::HangTimeout;
use crate::suite::Selection;

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// Use only the tests whose names contain this
    pub filter: Option<String>,

    /// How many set-ups to try
    #[arg(long, value_name = "N", default_value = "20")]
    pub runs: NonZeroUsize,

    /// Keep starting runs for this long, such as 90s or 2m
    #[arg(
        long = "for",
        value_name = "TIME",
        conflicts_with = "runs",
        value_parser = crate::text::parse_time
    )]
    pub duration: Option<Duration>,

    /// Decides every run's thread count, subset and jitter [default: random]
    #[arg(long, value_name = "S")]
    pub seed: Option<u64>,

    /// Repeat only this run of the seed, once
    #[arg(long, value_name = "RUN", requires = "seed", conflicts_with_all = ["runs", "duration"])]
    pub replay: Option<NonZeroUsize>,

    #[command(flatten)]
    pub selection: Selection,

    #[command(flatten)]
    pub timeout: HangTimeout,

    #[command(flatten)]
    pub cargo: cargo::Options,
}
