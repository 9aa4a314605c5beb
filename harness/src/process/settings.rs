//! The `SESSION_TEST_*` variables. Nothing else reads them.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use crate::sys::{self, Watched};
use crate::util::error::Error;
use crate::util::{digest, duration};

const TIMEOUT: &str = "SESSION_TEST_TIMEOUT";
const TIMEOUT_SCALE: &str = "SESSION_TEST_TIMEOUT_SCALE";
const KEEP: &str = "SESSION_TEST_KEEP";
const JITTER: &str = "SESSION_TEST_JITTER";
const STATE_DIR: &str = "SESSION_TEST_STATE_DIR";
/// Not a setting: how a test hands itself to the process that it is isolated in.
const ISOLATED: &str = "SESSION_TEST_ISOLATED";

/// Not a setting: how a test tells a new process to host a run-wide fixture.
const HOSTING: &str = "SESSION_TEST_HOSTING";

pub(crate) const NEXTEST_RUN_ID: &str = "NEXTEST_RUN_ID";

const LONGEST_TEMP_DIR: usize = 40;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const DEFAULT_TEARDOWN_TIMEOUT: Duration = Duration::from_secs(10);
const GRACE: Duration = Duration::from_secs(1);
/// A longer limit is no limit, which keeps every deadline clear of overflow.
const FOREVER: Duration = Duration::from_secs(24 * 365 * 30 * 3600);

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
    /// Set if the parent has made its project dir.
    pub project: Option<PathBuf>,
    /// The file in which the child proves that the test ran, and says how it went.
    pub verdict: PathBuf,
    /// Set if the parent keeps the test's locks beyond the end of its process, by this file.
    pub extension: Option<PathBuf>,
}

/// What a process that hosts a run-wide fixture is told by the test that starts it.
#[derive(Debug)]
pub(crate) struct Hosting {
    /// The fixture's id.
    pub fixture: String,
    pub runner: Watched,
}

#[derive(Debug)]
pub(crate) struct Settings {
    timeout: Duration,
    scale: f64,
    pub keep: Keep,
    pub jitter: Option<u64>,
    /// Holds journals, and unless it is too long, project dirs.
    pub state_dir: PathBuf,
    /// Holds the queue for locks. It ignores `TMPDIR`, as all of a user's processes must meet.
    pub queue_dir: PathBuf,
    /// Shared by the processes of one run, where each test has a process of its own.
    pub run_group: Option<String>,
    pub nextest_run: Option<String>,
    pub isolated: Option<Isolated>,
    pub hosting: Option<Hosting>,
}

/// The value of [`ISOLATED`], as JSON: the test, the run's group, and the paths of the project dir,
/// the verdict file, the extension of its locks, the state directory and the queue. Unlike a path, an `OsString` need not be
/// UTF-8 to be serialised.
type Handover = (String, String, [OsString; 5]);

/// Returns the settings. They are read once, before any test can have changed the environment.
pub(crate) fn get() -> Result<&'static Settings, Error> {
    static SETTINGS: OnceLock<Result<Settings, Error>> = OnceLock::new();
    SETTINGS
        .get_or_init(Settings::read)
        .as_ref()
        .map_err(Error::clone)
}

/// Returns how long to wait for a thread that cannot be made to stop. It is at least a second, and
/// applies even while limits are off.
pub(crate) fn grace() -> Duration {
    match get() {
        Ok(settings) => settings.scaled(GRACE).max(GRACE),
        Err(_) => GRACE,
    }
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
            parse_scale,
        )?;
        let keep = setting(KEEP, "failed, always or never", parse_keep)?;
        let state_dir = state_dir_setting()?;
        let jitter = setting(JITTER, "a whole number, such as 42", |text| {
            text.parse().ok()
        })?;
        let handover = setting(ISOLATED, "unset: the harness sets it", |text| {
            serde_json::from_slice(text.as_bytes()).ok()
        })?;

        let dir_name = format!("session-test-{}", sys::user());
        let mut settings = Self {
            timeout: timeout.unwrap_or(DEFAULT_TIMEOUT),
            scale: scale.unwrap_or(1.0),
            keep: keep.unwrap_or(Keep::Failed),
            jitter,
            queue_dir: state_dir
                .clone()
                .unwrap_or_else(|| sys::common_temp_dir().join(&dir_name)),
            state_dir: state_dir.unwrap_or_else(|| temp_dir().join(&dir_name)),
            run_group: env::var(NEXTEST_RUN_ID).ok(),
            nextest_run: env::var(NEXTEST_RUN_ID).ok(),
            isolated: None,
            hosting: Hosting::read(),
        };
        if let Some(handover) = handover {
            settings.take_over(handover);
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
        let project = to.project.clone().unwrap_or_default();
        let extension = to.extension.clone().unwrap_or_default();
        let paths = [
            &project,
            &to.verdict,
            &extension,
            &self.state_dir,
            &self.queue_dir,
        ];
        let paths = paths.map(|path| path.as_os_str());
        let handover = serde_json::to_string(&(&to.test, group, paths)).map_err(Error::new)?;
        command.env(ISOLATED, handover);
        Ok(())
    }

    fn take_over(&mut self, handover: Handover) {
        let (test, group, paths) = handover;
        let [project, verdict, extension, state_dir, queue_dir] = paths.map(PathBuf::from);
        self.run_group = Some(group);
        self.state_dir = state_dir;
        self.queue_dir = queue_dir;
        // Once the file is there, the test has begun, and this process is one that it started.
        if !verdict.exists() {
            self.isolated = Some(Isolated {
                test,
                project: Some(project).filter(|path| !path.as_os_str().is_empty()),
                verdict,
                extension: Some(extension).filter(|path| !path.as_os_str().is_empty()),
            });
        }
    }

    /// Returns where project dirs go. A Unix socket's path has room for about 100 bytes, and macOS's
    /// temporary directory would take up more than half of them.
    pub fn runs_dir(&self) -> &Path {
        let temp_dir = self.state_dir.parent().unwrap_or(&self.state_dir);
        if temp_dir.as_os_str().len() > LONGEST_TEMP_DIR {
            &self.queue_dir
        } else {
            &self.state_dir
        }
    }

    /// Returns the limit for set-up and body, given the test's own option.
    pub fn timeout(&self, option: Option<Duration>) -> Option<Duration> {
        self.limit_unless_zero(option.unwrap_or(self.timeout))
    }

    /// Returns the limit for one teardown step, given the test's own option.
    pub fn teardown_timeout(&self, option: Option<Duration>) -> Option<Duration> {
        self.limit_unless_zero(option.unwrap_or(DEFAULT_TEARDOWN_TIMEOUT))
    }

    fn limit_unless_zero(&self, limit: Duration) -> Option<Duration> {
        if limit.is_zero() {
            None
        } else {
            self.limit(limit)
        }
    }

    /// Returns `limit` scaled, or `None` while limits are off.
    pub fn limit(&self, limit: Duration) -> Option<Duration> {
        let limit = self.scaled(limit);
        let is_off = self.timeout.is_zero() || limit >= FOREVER;
        if is_off { None } else { Some(limit) }
    }

    /// Scales a period that applies even while limits are off.
    pub fn scaled(&self, period: Duration) -> Duration {
        if self.scale == 1.0 {
            return period.min(FOREVER);
        }
        match Duration::try_from_secs_f64(period.as_secs_f64() * self.scale) {
            Ok(scaled) => scaled.min(FOREVER),
            Err(_) => FOREVER,
        }
    }
}

impl Hosting {
    /// `command` must have the same arguments as this process.
    pub fn hand_over(&self, command: &mut Command) {
        let Self { fixture, runner } = self;
        let Watched { id, start_time } = runner;
        let arguments = digest_of_arguments();
        command.env(HOSTING, format!("{fixture} {id} {start_time} {arguments}"));
    }

    fn read() -> Option<Self> {
        let text = env::var(HOSTING).ok()?;
        let mut words = text.split(' ');
        let hosting = Self {
            fixture: words.next()?.to_owned(),
            runner: Watched {
                id: words.next()?.parse().ok()?,
                start_time: words.next()?.parse().ok()?,
            },
        };
        // The host's own children inherit the variable, and may be test binaries too.
        if words.next()? == digest_of_arguments() {
            Some(hosting)
        } else {
            None
        }
    }
}

fn digest_of_arguments() -> String {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    digest::digest(&[&format!("{arguments:?}")])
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
    let text = value.to_str().map(str::trim);
    if text == Some("") {
        return Ok(None);
    }
    match text.and_then(parse) {
        Some(parsed) => Ok(Some(parsed)),
        None => Err(Error::new(format_args!(
            "{name}={value:?} is not valid: it must be {valid}"
        ))),
    }
}

/// Reads the value of `SESSION_TEST_TIMEOUT_SCALE`.
#[must_use]
pub fn parse_scale(text: &str) -> Option<f64> {
    text.parse()
        .ok()
        .filter(|scale: &f64| scale.is_finite() && *scale > 0.0)
}

fn parse_keep(text: &str) -> Option<Keep> {
    match text.to_lowercase().as_str() {
        "failed" => Some(Keep::Failed),
        "always" => Some(Keep::Always),
        "never" => Some(Keep::Never),
        _ => None,
    }
}

/// It differs from the other settings in that a path need not be text.
fn state_dir_setting() -> Result<Option<PathBuf>, Error> {
    if let Some(value) = env::var_os(STATE_DIR)
        && value.to_str().is_none()
        && Path::new(&value).is_absolute()
    {
        return Ok(Some(value.into()));
    }
    setting(STATE_DIR, "an absolute path", |text| {
        Some(PathBuf::from(text)).filter(|path| path.is_absolute())
    })
}

/// The path is absolute, because a test may have a working directory of its own.
fn temp_dir() -> PathBuf {
    std::path::absolute(env::temp_dir()).unwrap_or_else(|_| sys::common_temp_dir())
}
