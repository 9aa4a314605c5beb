//! Compiles and runs the Rust examples of the README and of every page of the manual.

#[cfg(test)]
mod text;

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../", $path))]
            mod $name {}
        )*

        #[cfg(test)]
        const PAGES: &[&str] = &[$($path),*];
    };
}

pages! {
    readme: "README.md",
    changelog: "CHANGELOG.md",
    applications: "docs/applications.md",
    architecture: "docs/architecture.md",
    checks: "docs/checks.md",
    cli: "docs/cli.md",
    concepts: "docs/concepts.md",
    crashes: "docs/crashes.md",
    errors: "docs/errors.md",
    files: "docs/files.md",
    fixtures: "docs/fixtures.md",
    formats: "docs/formats.md",
    guarantees: "docs/guarantees.md",
    lifecycles: "docs/lifecycles.md",
    logs: "docs/logs.md",
    migrating: "docs/migrating.md",
    performance: "docs/performance.md",
    platforms: "docs/platforms.md",
    processes: "docs/processes.md",
    proxies: "docs/proxies.md",
    races: "docs/races.md",
    sharing: "docs/sharing.md",
    subcommand_internals: "docs/subcommand-internals.md",
    time: "docs/time.md",
    tutorial: "docs/tutorial.md",
    unmodified_code: "docs/unmodified-code.md",
    waits: "docs/waits.md",
}
