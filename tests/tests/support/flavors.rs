//! One subject, as a test of each kind that the harness runs differently.

#![allow(dead_code, reason = "each suite needs only some")]

use session_test_tests::{Launch, Outcome, Sandbox, run_all};

pub const EVERY: &[&str] = &[
    "current_thread",
    "local",
    "multi_thread",
    "paused",
    "shared",
    "sync",
];

/// Runs every flavor of `subject` at once, each in a process and a sandbox of its own.
pub fn each_flavor(subject: &str) -> Vec<Outcome> {
    run_all(launch_flavors(subject, EVERY, &[]))
}

/// Does what [`each_flavor`] does, for several subjects at once.
pub fn each_flavor_of(subjects: &[&str]) -> Vec<Outcome> {
    let mut launches = Vec::new();
    for subject in subjects {
        launches.extend(launch_flavors(subject, EVERY, &[]));
    }
    run_all(launches)
}

/// Does what [`each_flavor`] does, while `neighbour` runs in each process too.
pub fn each_flavor_beside(subject: &str, neighbour: &str) -> Vec<Outcome> {
    run_all(launch_flavors(subject, EVERY, &[neighbour]))
}

/// Does what [`each_flavor`] does, and asserts that `next` then passes in each process. libtest
/// goes by name, so `next` must sort after `subject`.
pub fn each_flavor_before(subject: &str, next: &str) -> Vec<Outcome> {
    let launches = launch_flavors(subject, EVERY, &[next]);
    let runs = run_all(launches.into_iter().map(Launch::one_at_a_time));
    for run in &runs {
        run.test_passed(next);
    }
    runs
}

/// Prepares a run for each of these flavors of `subject`, which it shares with the `neighbours`.
pub fn launch_flavors(subject: &str, flavors: &[&str], neighbours: &[&str]) -> Vec<Launch> {
    let mut launches = Vec::new();
    for flavor in flavors {
        let name = format!("{subject}::{flavor}");
        let mut subjects = vec![name.as_str()];
        subjects.extend(neighbours);
        launches.push(Sandbox::new().launch(&subjects));
    }
    launches
}

/// Turns each function into a module of that name, with one subject for [`EVERY`] flavor.
///
/// The function stays, and each subject calls it. The `sync` one does so through `block_on`.
macro_rules! subjects {
    ($(
        #[session_test $(($($option:tt)*))?]
        $(#[$attribute:meta])*
        async fn $name:ident($($parameters:tt)*) $(-> $output:ty)? $body:block
    )*) => {$(
        async fn $name($($parameters)*) $(-> $output)? $body

        mod $name {
            #[allow(unused_imports, reason = "not every subject takes a fixture")]
            use super::*;

            subjects!(@every {
                $name [$($($option)*)?] [$(#[$attribute])*] [$($parameters)*] [$($output)?]
            });
        }
    )*};
    (@every $function:tt) => {
        subjects!(@one current_thread [] $function async);
        subjects!(@one local [flavor = "local",] $function async);
        subjects!(@one multi_thread [flavor = "multi_thread",] $function async);
        subjects!(@one paused [start_paused = true,] $function async);
        subjects!(@one shared [flavor = "shared",] $function async);
        subjects!(@one sync [] $function);
    };
    (
        @one $flavor:ident [$($runtime:tt)*]
        {
            $name:ident [$($option:tt)*] [$($attribute:tt)*]
            [$($parameter:ident: $fixture:ty),*] [$($output:ty)?]
        }
        $($async:ident)?
    ) => {
        #[session_test::session_test($($runtime)* $($option)*)]
        #[ignore = "a subject"]
        $($attribute)*
        $($async)? fn $flavor($($parameter: $fixture),*) $(-> $output)? {
            subjects!(@finish super::$name($($parameter),*), $($async)?)
        }
    };
    (@finish $future:expr, async) => {
        $future.await
    };
    (@finish $future:expr,) => {
        tokio::runtime::Handle::current().block_on($future)
    };
}
