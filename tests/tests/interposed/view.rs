//! What a thread sees, and a fixture that changes all of it.

use std::env;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use session_test::prelude::*;
use session_test::{BoxError, Env};

use crate::sys::{self, PROBE, Reading};

/// The time under [`Disguise`], in seconds since 1970.
pub const THEN: i64 = 1_000_000;
/// What C sees under [`Disguise`].
pub const DISGUISED: Reading = Reading {
    seconds: [THEN; 5],
    probe: [Some(c"disguised"); 2],
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View {
    time: SystemTime,
    probe: Option<String>,
    dir: Option<PathBuf>,
}

impl View {
    pub fn here() -> Self {
        Self {
            time: SystemTime::now(),
            probe: env::var(PROBE).ok(),
            dir: env::current_dir().ok(),
        }
    }

    #[track_caller]
    pub fn assert_real(&self) {
        assert_recent(
            self.time
                .duration_since(UNIX_EPOCH)
                .unwrap()
                .as_secs()
                .cast_signed(),
        );
        assert_eq!(self.probe, None);
        assert_eq!(self.dir, std::fs::read_link("/proc/self/cwd").ok());
    }
}

#[track_caller]
pub fn assert_recent(seconds: i64) {
    assert!(
        (sys::kernel_seconds() - seconds).abs() < 3_600,
        "{seconds} is not the real time"
    );
}

/// Changes the test's clock, environment and directory, and holds what it should then see.
#[derive(Clone, Debug)]
pub struct Disguise(pub View);

impl Fixture for Disguise {
    async fn setup(scope: &Scope) -> Result<Self, BoxError> {
        let clock = scope.fixture::<Clock>().await?;
        let env = scope.fixture::<Env>().await?;
        let project = scope.fixture::<ProjectDir>().await?;
        let time = UNIX_EPOCH + Duration::from_secs(THEN.cast_unsigned());
        clock.intercept();
        clock.set(time);
        env.set(PROBE, "disguised");
        env.set_current_dir(&project)?;
        Ok(Self(View {
            time,
            probe: Some("disguised".into()),
            dir: Some(project.to_path_buf()),
        }))
    }
}
