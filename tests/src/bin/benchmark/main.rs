//! Builds and times the harness beside its peers, and prints the ratios.
//!
//! Arguments choose groups by name; without any, all run. `docs/performance.md` has the method.

mod builds;
mod growth;
mod isolation;
mod lifecycle;
mod memory;
mod micro;
mod pairs;
mod scratch;
mod suites;

use anyhow::{Result, bail};

type Group = (&'static str, fn() -> Result<()>);

const GROUPS: [Group; 14] = [
    ("run", suites::run),
    ("instructions", suites::instructions),
    ("rebuild", suites::rebuild),
    ("scale", suites::scale),
    ("growth", growth::all),
    ("children", growth::children),
    ("memory", memory::all),
    ("isolation", isolation::all),
    ("lifecycle", lifecycle::all),
    ("cold", builds::cold),
    ("store", builds::store),
    ("micro", micro::in_process),
    ("track", micro::tracked),
    ("hooks", micro::hooks),
];

fn main() -> Result<()> {
    let chosen: Vec<_> = std::env::args().skip(1).collect();
    if let Some(unknown) = chosen
        .iter()
        .find(|name| GROUPS.iter().all(|(group, _)| group != name))
    {
        bail!(
            "no group is named {unknown:?}; choose from {}",
            GROUPS.map(|(name, _)| name).join(", ")
        );
    }
    pairs::print_heading();
    let is_chosen =
        |(name, _): &Group| chosen.is_empty() || chosen.iter().any(|chosen| chosen == name);
    GROUPS
        .into_iter()
        .filter(is_chosen)
        .try_for_each(|(_, measure)| measure())
}
