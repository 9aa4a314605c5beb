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
    architecture: "docs/architecture.md",
    built_managers: "docs/built-managers.md",
    checks: "docs/checks.md",
    cli: "docs/cli.md",
    crashes: "docs/crashes.md",
    errors: "docs/errors.md",
    files: "docs/files.md",
    fixtures: "docs/fixtures.md",
    formats: "docs/formats.md",
    functions: "docs/functions.md",
    globals: "docs/globals.md",
    guarantees: "docs/guarantees.md",
    lifecycles: "docs/lifecycles.md",
    logs: "docs/logs.md",
    migrating: "docs/migrating.md",
    performance: "docs/performance.md",
    platforms: "docs/platforms.md",
    processes: "docs/processes.md",
    proxies: "docs/proxies.md",
    races: "docs/races.md",
    servers: "docs/servers.md",
    set_up: "docs/set-up.md",
    sharing: "docs/sharing.md",
    subcommand_internals: "docs/subcommand-internals.md",
    time: "docs/time.md",
    tracking: "docs/tracking.md",
    tutorial: "docs/tutorial.md",
    unmodified_code: "docs/unmodified-code.md",
    waits: "docs/waits.md",
}
