//! The `SESSION_TEST_*` variables. Nothing else reads them.

use std::env;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use crate::error::Error;
use crate::{duration, sys};

const TIMEOUT: &str = "SESSION_TEST_TIMEOUT";
const TIMEOUT_SCALE: &str = "SESSION_TEST_TIMEOUT_SCALE";
const KEEP: &str = "SESSION_TEST_KEEP";
const JITTER: &str = "SESSION_TEST_JITTER";
const STATE_DIR: &str = "SESSION_TEST_STATE_DIR";
/// Not a setting: how a test hands itself to the process that it is isolated in.
const ISOLATED: &str = "SESSION_TEST_ISOLATED";

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const DEFAULT_TEARDOWN_TIMEOUT: Duration = Duration::from_secs(10);
/// A longer limit is no limit, which keeps every deadline clear of overflow.
const FOREVER: Duration = Duration::from_hours(24 * 365 * 30);

/// Which tests' project dirs stay on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Keep {
    Failed,
    Always,
    Never,
}

/// What a process that runs one isolated test is told by its parent.
#[derive(Debug)]
pub(crate) struct Isolated {
    pub test: String,
    pub project: PathBuf,
    /// The file in which the child proves that the test ran, and says how it went.
    pub verdict: PathBuf,
}

#[derive(Debug)]
pub(crate) struct Settings {
    timeout: Duration,
    scale: f64,
    pub keep: Keep,
    pub jitter: Option<u64>,
    /// Holds project dirs and journals.
    pub state_dir: PathBuf,
    /// Holds the queue for locks. It ignores `TMPDIR`, as all of a user's processes must meet.
    pub queue_dir: PathBuf,
    /// Shared by the processes of one run, where each test has a process of its own.
    pub run_group: Option<String>,
    pub isolated: Option<Isolated>,
}

/// The settings, read once: before any test can have changed what the environment seems to hold.
pub(crate) fn get() -> Result<&'static Settings, Error> {
    static SETTINGS: OnceLock<Result<Settings, Error>> = OnceLock::new();
    SETTINGS
        .get_or_init(Settings::read)
        .as_ref()
        .map_err(Error::clone)
}

impl Settings {
    fn read() -> Result<Self, Error> {
        let timeout = setting(
            TIMEOUT,
            "a duration such as 500ms, 90s or 2min, or 0 for none",
            duration::parse,
        )?;
        let scale = setting(
            TIMEOUT_SCALE,
            "a number above zero, such as 3 or 1.5",
            |text| {
                text.parse()
                    .ok()
                    .filter(|scale: &f64| scale.is_finite() && *scale > 0.0)
            },
        )?;
        let keep = setting(KEEP, "failed, always or never", |text| {
            match &*text.to_lowercase() {
                "failed" => Some(Keep::Failed),
                "always" => Some(Keep::Always),
                "never" => Some(Keep::Never),
                _ => None,
            }
        })?;
        let state_dir = setting(STATE_DIR, "an absolute path", |text| {
            Some(PathBuf::from(text)).filter(|path| path.is_absolute())
        })?;
        let own = format!("session-test-{}", sys::user());
        let mut settings = Self {
            timeout: timeout.unwrap_or(DEFAULT_TIMEOUT),
            scale: scale.unwrap_or(1.0),
            keep: keep.unwrap_or(Keep::Failed),
            jitter: setting(JITTER, "a whole number, such as 42", |text| {
                text.parse().ok()
            })?,
            queue_dir: state_dir
                .clone()
                .unwrap_or_else(|| sys::common_temp_dir().join(&own)),
            state_dir: state_dir.unwrap_or_else(|| temp_dir().join(&own)),
            run_group: env::var("NEXTEST_RUN_ID").ok(),
            isolated: None,
        };
        if let Some(handover) = setting(ISOLATED, "unset: the harness sets it", |text| {
            serde_json::from_str::<(String, String, [PathBuf; 4])>(text).ok()
        })? {
            let (test, group, [project, verdict, state_dir, queue_dir]) = handover;
            // Once the file is there, the test has begun, and this process is one that it started.
            let isolated = (!verdict.exists()).then_some(Isolated {
                test,
                project,
                verdict,
            });
            settings = Self {
                state_dir,
                queue_dir,
                run_group: Some(group),
                isolated,
                ..settings
            };
        }
        Ok(settings)
    }

    /// Tells `command` which test to run, and to share this run's state although `TMPDIR` differs.
    pub fn hand_over(
        &self,
        command: &mut Command,
        to: &Isolated,
        group: &str,
    ) -> Result<(), Error> {
        let paths = [&to.project, &to.verdict, &self.state_dir, &self.queue_dir];
        let handover = serde_json::to_string(&(&to.test, group, paths)).map_err(|error| {
            Error::new(format_args!("{error}; set {STATE_DIR} to another path"))
        })?;
        command.env(ISOLATED, handover);
        Ok(())
    }

    /// The limit for set-up and body, given the test's own option.
    pub fn timeout(&self, option: Option<Duration>) -> Option<Duration> {
        self.option(option.unwrap_or(self.timeout))
    }

    /// The limit for one teardown step, given the test's own option.
    pub fn teardown_timeout(&self, option: Option<Duration>) -> Option<Duration> {
        self.option(option.unwrap_or(DEFAULT_TEARDOWN_TIMEOUT))
    }

    fn option(&self, limit: Duration) -> Option<Duration> {
        self.limit(limit).filter(|_| !limit.is_zero())
    }

    /// `limit` scaled, or nothing while limits are off.
    pub fn limit(&self, limit: Duration) -> Option<Duration> {
        Some(self.scaled(limit)).filter(|limit| !self.timeout.is_zero() && *limit < FOREVER)
    }

    /// For grace periods, which apply even while limits are off.
    pub fn scaled(&self, period: Duration) -> Duration {
        Duration::try_from_secs_f64(period.as_secs_f64() * self.scale)
            .map_or(FOREVER, |period| period.min(FOREVER))
    }
}

/// An empty variable counts as unset, which is how CI systems write "no value".
fn setting<T>(
    name: &str,
    valid: &str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Result<Option<T>, Error> {
    let Some(value) = env::var_os(name) else {
        return Ok(None);
    };
    match value.to_str().map(str::trim) {
        Some("") => Ok(None),
        text => match text.and_then(parse) {
            Some(parsed) => Ok(Some(parsed)),
            None => Err(Error::new(format_args!(
                "{name}={value:?} is not valid: it must be {valid}"
            ))),
        },
    }
}

/// Absolute, since a test may have a working directory of its own.
fn temp_dir() -> PathBuf {
    std::path::absolute(env::temp_dir()).unwrap_or_else(|_| sys::common_temp_dir())
}
