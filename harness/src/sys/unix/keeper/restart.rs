//! Has a keeper execute its owner's program anew, and go on before that program's `main`.
//!
//! A fork has all of its owner's memory. It would keep the old pages of the heap, and with each mapping of
//! a file, that file's lock and its count of writers. Only an `exec` is rid of them all, and the one
//! program that is known to hold the keeper's code is the owner's own.

use std::ffi::{CStr, CString, OsStr};
use std::io::Write;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::ptr;
use std::sync::OnceLock;

use libc::c_char;
use rustix::fs::{self, Mode, OFlags};
use rustix::process::{self, Pid};

use super::burden;
use super::descendants::Descendants;
use super::serve::{self, Charge};
use crate::sys::linux::stat::KEEPER_NAME;
use crate::sys::linux::{first_variables, first_working_dir, loader_words};
use crate::sys::types::Signal;

/// Holds the keeper's [`Charge`].
const VARIABLE: &CStr = c"SESSION_TEST_KEEPER";

/// Were `main` reached after all, libtest would stop at this.
const UNKNOWN_OPTION: &CStr = c"--keep-a-child";

/// The number in its name puts it before the program's own initialisers.
#[used]
#[unsafe(link_section = ".init_array.00101")]
static BEFORE_MAIN: extern "C" fn() = resume_if_keeper;

static START: OnceLock<Start> = OnceLock::new();

/// How the owner was started, as far as its dynamic loader cares.
struct Start {
    arguments: Vec<CString>,
    variables: Vec<CString>,
    working_dir: CString,
}

/// The lists that `exec` takes, each with a null at its end.
pub(super) struct Restart {
    arguments: Vec<*const c_char>,
    /// The first is left for [`VARIABLE`].
    variables: Vec<*const c_char>,
    working_dir: &'static CStr,
}

impl Start {
    fn read() -> Option<Self> {
        let c_string = |text: &OsStr| CString::new(text.as_bytes()).ok();
        let mut arguments = vec![KEEPER_NAME.to_owned()];
        for word in loader_words() {
            arguments.push(c_string(&word)?);
        }
        arguments.push(UNKNOWN_OPTION.to_owned());

        let mut variables = Vec::new();
        for (mut entry, value) in first_variables()? {
            entry.extend([OsStr::new("="), &value]);
            variables.push(c_string(&entry)?);
        }
        Some(Self {
            arguments,
            variables,
            working_dir: c_string(first_working_dir().unwrap_or_default().as_os_str())?,
        })
    }
}

impl Restart {
    /// Runs in the owner. Returns `None` if `/proc` cannot be read.
    pub fn prepare() -> Option<Self> {
        if START.get().is_none() {
            let _ = START.set(Start::read()?);
        }
        let start = START.get()?;
        let mut arguments = Vec::new();
        arguments.extend(start.arguments.iter().map(|argument| argument.as_ptr()));
        arguments.push(ptr::null());
        let mut variables = vec![ptr::null()];
        variables.extend(start.variables.iter().map(|variable| variable.as_ptr()));
        variables.push(ptr::null());
        Some(Self {
            arguments,
            variables,
            working_dir: &start.working_dir,
        })
    }

    /// Runs in the keeper, whose socket is descriptor 0. Returns only if there is no need, or the
    /// program cannot be executed.
    pub fn execute(&mut self, charge: Charge) {
        if !burden::holds_too_much() {
            return;
        }
        let mut entry = [0_u8; 80];
        let written = write!(
            &mut entry[..],
            "{}={} {} {} {}\0",
            VARIABLE.to_str().unwrap_or_default(),
            charge.owner,
            charge.descendants.child,
            charge.descendants.are_adopted,
            charge.last_signal.number()
        );
        // Valgrind and QEMU lead this path to their guest when it is opened, and not when it is executed.
        let program = fs::open(c"/proc/self/exe", OFlags::CLOEXEC, Mode::empty());
        let (Ok(()), Ok(program)) = (written, program) else {
            return;
        };
        self.variables[0] = entry.as_ptr().cast();
        // The loader's paths may be relative.
        let _ = process::chdir(self.working_dir);
        // SAFETY: both lists end in a null, and their entries are C strings that outlive the call.
        unsafe {
            libc::fexecve(
                program.as_raw_fd(),
                self.arguments.as_ptr(),
                self.variables.as_ptr(),
            )
        };
    }
}

/// It does not allocate, as the program's allocator may not be ready.
extern "C" fn resume_if_keeper() {
    // SAFETY: the name is a C string, and no other thread can change the environment yet.
    let value = unsafe { libc::getenv(VARIABLE.as_ptr()) };
    if value.is_null() {
        return;
    }
    // SAFETY: `getenv` has returned a C string.
    if let Some(charge) = parse(unsafe { CStr::from_ptr(value) }) {
        // SAFETY: a keeper has its socket there, and nothing else owns that.
        serve::serve(unsafe { UnixStream::from_raw_fd(0) }, charge);
    }
}

fn parse(value: &CStr) -> Option<Charge> {
    let mut words = value.to_str().ok()?.split(' ');
    Some(Charge {
        owner: Pid::from_raw(words.next()?.parse().ok()?)?,
        descendants: Descendants {
            child: Pid::from_raw(words.next()?.parse().ok()?)?,
            are_adopted: words.next()?.parse().ok()?,
        },
        last_signal: Signal::from_number(words.next()?.parse().ok()?)?,
    })
}
