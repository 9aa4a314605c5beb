//! The cures for a session that no teardown closes.

use std::fmt;

/// For sessions on a shared manager that have reached no test.
pub(crate) const STRAY_CURES: &str = "\
    a call is a test's on its own runtime, and under `scope.spawn`, `spawn_thread` or `bind`\n\
    for any other caller, pass a `scope.unique` name, and track `creates(method, owner = argument)`\n\
    if such sessions are meant to be there, add `allow_strays` to `track`";

/// Why teardown cannot close a manager's sessions.
#[derive(Clone, Debug)]
pub(crate) enum OutOfReach {
    /// The test holds nothing that leads to the instance.
    Unnamed {
        manager: &'static str,
    },
    /// The same, and its block cannot be reached through `scope.manage` or a fixture as it stands.
    Borrowing {
        manager: &'static str,
    },
    /// The manager's `shared` expression has failed, with this cause.
    NotStarted {
        manager: &'static str,
        cause: String,
    },
    NoCleanup {
        manager: &'static str,
    },
}

/// Gives the cures.
impl fmt::Display for OutOfReach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unnamed { manager } => write!(
                f,
                "if there is one {manager} for the process, add `shared = &THE_STATIC` to `track`\n\
                 if the test builds it, write `let manager = scope.manage(Arc::new(…));` before any create\n\
                 if it is a fixture's value or a proxy's manager, take that as a parameter\n\
                 if its sessions end with it, add `ends_on_drop` to `track`"
            ),
            Self::Borrowing { manager } => write!(
                f,
                "{}\nthe block is generic, so for `scope.manage` or a fixture also add \
                 `instance = self` to `track`, which makes its type `'static`",
                Self::Unnamed { manager }
            ),
            Self::NotStarted { manager, cause } => write!(
                f,
                "the `shared` expression of {manager} failed: {cause}\n\
                 it runs before the first test, so it must start the manager, as `get_or_init` does"
            ),
            Self::NoCleanup { manager } => write!(
                f,
                "{manager} tracks no close that takes only an id; add one, or `cleanup = …`, to \
                 `track`, or `ends_on_drop` if its sessions end with it"
            ),
        }
    }
}
