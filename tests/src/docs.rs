//! Compiles and runs the Rust examples of the README and of every page of the manual.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../", $path))]
            mod $name {}
        )*

        #[test]
        fn every_page_is_listed_here_and_in_the_readme() {
            let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
            let readme = std::fs::read_to_string(root.join("README.md")).unwrap();
            for entry in std::fs::read_dir(root.join("docs")).unwrap() {
                let page = format!("docs/{}", entry.unwrap().file_name().display());
                assert!([$($path),*].contains(&&*page), "add {page} to {}", file!());
                assert!(readme.contains(&format!("({page})")), "link {page} from the README");
            }
        }
    };
}

pages! {
    readme: "README.md",
    applications: "docs/applications.md",
    architecture: "docs/architecture.md",
    cli: "docs/cli.md",
    cookbook: "docs/cookbook.md",
    crashes: "docs/crashes.md",
    files: "docs/files.md",
    fixtures: "docs/fixtures.md",
    guarantees: "docs/guarantees.md",
    logs: "docs/logs.md",
    migrating: "docs/migrating.md",
    performance: "docs/performance.md",
    platforms: "docs/platforms.md",
    processes: "docs/processes.md",
    proxies: "docs/proxies.md",
    races: "docs/races.md",
    sharing: "docs/sharing.md",
    tests: "docs/tests.md",
    time: "docs/time.md",
    unmodified_code: "docs/unmodified-code.md",
}
