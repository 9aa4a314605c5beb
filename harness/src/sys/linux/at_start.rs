//! What this process had when it started, before any test could change it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::{fs, ptr};

use libc::c_char;

use super::thread_mark;

const PATH_MAX: usize = libc::PATH_MAX as usize;

/// It ends at its first NUL.
static WORKING_DIR: OnceLock<[u8; PATH_MAX]> = OnceLock::new();

/// How many variables the quick comparison has room for.
const MOST_VARIABLES: usize = 1024;

static FIRST_LIST: OnceLock<FirstList> = OnceLock::new();

/// The list of variables that the kernel has made. A change replaces an entry, or has libc move the list.
struct FirstList {
    address: usize,
    /// With the final null.
    length: usize,
    entries: [usize; MOST_VARIABLES],
}

unsafe extern "C" {
    static mut environ: *const *const c_char;
}

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = remember;

/// It does not allocate, as the program's allocator may not be ready.
extern "C" fn remember() {
    // A process inherits the mark of the thread that starts it, and that mark means nothing here.
    thread_mark::clear_thread_mark();
    let mut path = [0; PATH_MAX];
    // SAFETY: it writes at most the length that it is given.
    if !unsafe { libc::getcwd(path.as_mut_ptr().cast(), PATH_MAX) }.is_null() {
        let _ = WORKING_DIR.set(path);
    }
    // The kernel puts the first list above every frame. Any other is on the heap, and may be freed.
    let list = current_list();
    if list.addr() > path.as_ptr().addr() {
        remember_list(list);
    }
}

fn remember_list(list: *const *const c_char) {
    let mut entries = [0; MOST_VARIABLES];
    for index in 0..MOST_VARIABLES {
        // SAFETY: this stops at the list's final null.
        entries[index] = unsafe { list.add(index).read() }.addr();
        if entries[index] == 0 {
            let _ = FIRST_LIST.set(FirstList {
                address: list.addr(),
                length: index + 1,
                entries,
            });
            return;
        }
    }
}

pub(crate) fn first_working_dir() -> Option<PathBuf> {
    let path = WORKING_DIR.get()?.split(|byte| *byte == 0).next()?;
    Some(OsStr::from_bytes(path).into())
}

pub(crate) fn first_variables() -> Option<Vec<(OsString, OsString)>> {
    let mut variables = Vec::new();
    for entry in fs::read("/proc/self/environ")
        .ok()?
        .split(|byte| *byte == 0)
    {
        // As in std, a name may begin with `=`.
        if let Some(position) = entry.iter().skip(1).position(|byte| *byte == b'=') {
            let name = OsStr::from_bytes(&entry[..=position]);
            let value = OsStr::from_bytes(&entry[position + 2..]);
            variables.push((name.to_owned(), value.to_owned()));
        }
    }
    Some(variables)
}

/// Returns true if no variable can have changed. It is far cheaper than to compare them.
pub(crate) fn are_variables_untouched() -> bool {
    let Some(first) = FIRST_LIST.get() else {
        return false;
    };
    let list = current_list();
    let size = first.length * size_of::<usize>();
    // SAFETY: the first list is never freed and never grows, and the copy is as long.
    list.addr() == first.address
        && unsafe { libc::memcmp(list.cast(), first.entries.as_ptr().cast(), size) } == 0
}

fn current_list() -> *const *const c_char {
    // SAFETY: this reads one word that libc always has.
    unsafe { ptr::read_volatile(&raw const environ) }
}
