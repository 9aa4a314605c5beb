use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::{Arc, Mutex};
use std::{fmt, thread};

use portable_pty::{CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::Error;
use super::unread::Unread;
use crate::support::lock;

/// The size of a terminal, in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// Its height.
    pub rows: u16,
    /// Its width.
    pub cols: u16,
}

impl From<Size> for PtySize {
    fn from(Size { rows, cols }: Size) -> Self {
        Self {
            rows,
            cols,
            ..Self::default()
        }
    }
}

/// Whether a shell still runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// It does.
    Running,
    /// It ended with this exit code.
    Exited(i32),
    /// A signal ended it.
    Killed,
}

/// A terminal at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    /// The shell's process id.
    pub pid: u32,
    /// The directory in which the shell started.
    pub cwd: PathBuf,
    /// The size that programs see.
    pub size: Size,
    /// Whether the shell still runs.
    pub state: State,
}

/// One `sh` on a pseudo-terminal of its own. Dropping it kills the shell.
pub struct Terminal {
    cwd: PathBuf,
    shell: Mutex<Child>,
    master: Mutex<Box<dyn MasterPty + Send>>,
    input: Mutex<Box<dyn Write + Send>>,
    unread: Arc<Mutex<Unread>>,
}

impl Terminal {
    pub(super) fn spawn(cwd: PathBuf) -> Result<Self, Error> {
        // portable-pty would start in the home directory instead, without a word.
        if !cwd.is_dir() {
            return Err(Error::NotADirectory(cwd));
        }
        let pty = native_pty_system()
            .openpty(PtySize::default())
            .map_err(io::Error::other)?;
        let input = pty.master.take_writer().map_err(io::Error::other)?;
        let output = pty.master.try_clone_reader().map_err(io::Error::other)?;
        let unread = Arc::default();
        collect(output, Arc::clone(&unread))?;

        let shell: Box<dyn portable_pty::Child> = pty
            .slave
            .spawn_command(shell_in(&cwd))
            .map_err(io::Error::other)?;
        // portable-pty's `kill` sleeps between its signals; the standard one does not.
        let shell = shell
            .downcast::<Child>()
            .map_err(|_| io::Error::from(io::ErrorKind::Unsupported))?;
        Ok(Self {
            cwd,
            shell: Mutex::new(*shell),
            master: Mutex::new(pty.master),
            input: Mutex::new(input),
            unread,
        })
    }

    /// Types `text`, control characters included.
    pub fn write(&self, text: &str) -> Result<(), Error> {
        if self.state()? != State::Running {
            return Err(Error::Exited);
        }
        Ok(lock(&self.input).write_all(text.as_bytes())?)
    }

    /// Takes what has been printed since the last read, the echo of typed text included.
    pub fn read(&self) -> String {
        lock(&self.unread).take()
    }

    /// Changes the size that programs see.
    pub fn resize(&self, size: Size) -> Result<(), Error> {
        if size.rows == 0 || size.cols == 0 {
            return Err(Error::EmptySize);
        }
        Ok(lock(&self.master)
            .resize(size.into())
            .map_err(io::Error::other)?)
    }

    /// Asks the kernel how the terminal and its shell are doing.
    pub fn status(&self) -> Result<Status, Error> {
        let PtySize { rows, cols, .. } = lock(&self.master).get_size().map_err(io::Error::other)?;
        let pid = lock(&self.shell).id();
        Ok(Status {
            pid,
            cwd: self.cwd.clone(),
            size: Size { rows, cols },
            state: self.state()?,
        })
    }

    /// Kills the shell and reaps it, upon which the kernel hangs up on what it started.
    pub(super) fn kill(&self) -> io::Result<()> {
        let mut shell = lock(&self.shell);
        shell.kill()?;
        shell.wait().map(drop)
    }

    fn state(&self) -> io::Result<State> {
        Ok(match lock(&self.shell).try_wait()? {
            None => State::Running,
            Some(exit) => exit.code().map_or(State::Killed, State::Exited),
        })
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // A last resort: `Manager::close` is the way that reports errors.
        self.kill().ok();
    }
}

impl fmt::Debug for Terminal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Terminal")
            .field("cwd", &self.cwd)
            .finish_non_exhaustive()
    }
}

fn shell_in(cwd: &Path) -> CommandBuilder {
    let mut command = CommandBuilder::new("/bin/sh");
    // Without job control, background jobs stay in the foreground group and share its hang-up.
    command.arg("+m");
    command.cwd(cwd);
    command.env("TERM", "dumb");
    command.env("PS1", "$ ");
    command.env("HISTFILE", "/dev/null");
    command.env_remove("ENV");
    command
}

/// Moves output into `unread` until the last process lets go of the terminal.
fn collect(mut output: Box<dyn Read + Send>, unread: Arc<Mutex<Unread>>) -> io::Result<()> {
    let pump = move || {
        let mut chunk = [0; 4096];
        loop {
            match output.read(&mut chunk) {
                Ok(len @ 1..) => lock(&unread).push(&chunk[..len]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => break,
            }
        }
    };
    thread::Builder::new()
        .name("pty-output".into())
        .spawn(pump)
        .map(drop)
}
