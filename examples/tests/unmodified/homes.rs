//! The dirs crate reads `HOME` and `XDG_*` itself. Each of 64 tests gives it a different answer.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::Result;
use rstest::rstest;
use session_test::Env;

use crate::together::{meet, rerun};

static HOMES_SEEN: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

#[rstest]
#[session_test::test]
async fn has_a_home_of_its_own(
    #[values(1, 2, 3, 4, 5, 6, 7, 8)] _street: u8,
    #[values(1, 2, 3, 4, 5, 6, 7, 8)] _number: u8,
    #[ignore] env: Env,
) {
    let home = env.private_home();
    meet().await;

    let (found, config) = (dirs::home_dir().unwrap(), dirs::config_dir().unwrap());
    meet().await;

    assert_eq!(found, home);
    assert!(config.starts_with(&home), "{config:?} is outside {home:?}");
    let is_new = HOMES_SEEN.lock().unwrap().insert(found);
    assert!(is_new, "another test also lives in {home:?}");
}

#[test]
fn homes_differ_in_64_tests_at_once() -> Result<()> {
    rerun("has_a_home_of_its_own", 64)
}
