//! Real tests with seeded random needs, in two processes at once.
//!
//! Each logs when it has a thing, and again before it lets go. So two holders that overlap in
//! the log have overlapped in fact.

use std::collections::HashMap;
use std::time::Duration;
use std::{env, process};

use session_test::prelude::*;
use session_test::{BoxError, Needs};
use session_test_tests::subject::log;
use session_test_tests::{Sandbox, run_all};

use crate::files::Files;
use crate::queueing::{Lazy, Left, Pair, Right, Seats};

const SEEDS: u64 = 6;

#[derive(Clone, Copy, PartialEq)]
enum Want {
    Nothing,
    Shared,
    /// Shared, and asked for only in the body.
    Late,
    Alone,
}

struct Thing {
    name: &'static str,
    is_local: bool,
    slots: usize,
    declare: fn(&mut Needs, Want),
}

fn proxy<P: Fixture>(needs: &mut Needs, want: Want)
where
    Exclusive<P>: Fixture,
{
    if want == Want::Alone {
        needs.fixture::<Exclusive<P>>()
    } else {
        needs.fixture::<P>()
    }
}

const THINGS: [Thing; 8] = [
    Thing {
        name: "left",
        is_local: true,
        slots: usize::MAX,
        declare: proxy::<Left>,
    },
    Thing {
        name: "right",
        is_local: true,
        slots: usize::MAX,
        declare: proxy::<Right>,
    },
    Thing {
        name: "files",
        is_local: false,
        slots: usize::MAX,
        declare: proxy::<Files>,
    },
    Thing {
        name: "lazy",
        is_local: true,
        slots: usize::MAX,
        declare: proxy::<Lazy>,
    },
    Thing {
        name: "pair",
        is_local: true,
        slots: 2,
        declare: proxy::<Pair>,
    },
    Thing {
        name: "seats",
        is_local: false,
        slots: 2,
        declare: proxy::<Seats>,
    },
    Thing {
        name: "port",
        is_local: false,
        slots: 1,
        declare: |needs, _| needs.lock("port"),
    },
    Thing {
        name: "other",
        is_local: false,
        slots: 1,
        declare: |needs, _| needs.lock("other"),
    },
];

/// What the test with this number wants of each thing.
#[derive(Clone)]
struct Random<const TEST: u64>([Want; THINGS.len()]);

impl<const TEST: u64> Random<TEST> {
    fn draw() -> Self {
        let seed: u64 = env::var("SUBJECT_SEED").unwrap().parse().unwrap();
        let mut rng = fastrand::Rng::with_seed(seed * 1000 + TEST);
        // No test does both. Two tests that each ask late for what the other has alone would be
        // refused, and rightly so.
        let special = if rng.bool() { Want::Late } else { Want::Alone };
        Self(std::array::from_fn(|thing| match rng.u8(..6) {
            0 => Want::Shared,
            1 | 2 if special == Want::Late && thing < 3 => Want::Late,
            1 if special == Want::Alone => Want::Alone,
            _ => Want::Nothing,
        }))
    }

    async fn hold(self, scope: Scope) {
        let mut held = Vec::new();
        for (thing, want) in THINGS.iter().zip(self.0) {
            match (thing.name, want) {
                (_, Want::Nothing) => continue,
                ("left", Want::Late) => {
                    scope.fixture::<Left>().await.unwrap();
                }
                ("right", Want::Late) => {
                    scope.fixture::<Right>().await.unwrap();
                }
                ("files", Want::Late) => {
                    scope.fixture::<Files>().await.unwrap();
                }
                _ => {}
            }
            let place = if thing.is_local { process::id() } else { 0 };
            let allowed = if want == Want::Alone { 1 } else { thing.slots };
            let entry = format!("{}@{place} {allowed}", thing.name);
            log(format_args!("+ {entry}"));
            held.push(entry);
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        // Needs are held through teardown too.
        scope.defer(async move {
            tokio::time::sleep(Duration::from_millis(1)).await;
            for entry in held {
                log(format_args!("- {entry}"));
            }
        });
    }
}

impl<const TEST: u64> Fixture for Random<TEST> {
    async fn setup(_: &Scope) -> Result<Self, BoxError> {
        Ok(Self::draw())
    }

    fn needs(needs: &mut Needs) {
        for (thing, want) in THINGS.iter().zip(Self::draw().0) {
            if matches!(want, Want::Shared | Want::Alone) {
                (thing.declare)(needs, want);
            }
        }
    }
}

macro_rules! subjects {
    ($($name:ident)*) => {
        const SUBJECTS: &[&str] = &[$(concat!("stress::", stringify!($name))),*];
        $(
            #[session_test(timeout = "20s")]
            #[ignore = "a subject"]
            async fn $name(
                scope: Scope,
                random: Random<{ stringify!($name).as_bytes()[0] as u64 }>,
            ) {
                random.hold(scope).await;
            }
        )*
    };
}

subjects!(a b c d e f g h i j k l m n o p q r s t);

#[test]
fn random_needs_never_clash_or_deadlock() {
    let seeds = env::var("SESSION_TEST_SEEDS").map_or(SEEDS, |seeds| seeds.parse().unwrap());
    let mut most_at_once = 0;
    for seed in 0..seeds {
        println!("seed {seed}");
        let sandbox = Sandbox::new();
        let launches = [2 * seed, 2 * seed + 1].map(|seed| {
            sandbox
                .launch(SUBJECTS)
                .env("SUBJECT_SEED", seed.to_string())
        });
        for outcome in run_all(launches) {
            outcome.passed();
        }

        // For each thing, how many holders each of its present holders allows.
        let mut holders = HashMap::<_, Vec<usize>>::new();
        for line in sandbox.log() {
            let [change, thing, allowed] = line.split(' ').collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            let present = holders.entry(thing.to_owned()).or_default();
            let allowed = allowed.parse().unwrap();
            if change == "+" {
                present.push(allowed);
            } else {
                let index = present.iter().position(|known| *known == allowed);
                present.remove(index.unwrap());
            }
            assert!(
                present.iter().all(|allowed| present.len() <= *allowed),
                "{thing} is held by {present:?}"
            );
            most_at_once = most_at_once.max(present.len());
        }
    }
    assert!(most_at_once > 1, "tests that may share never did");
}
