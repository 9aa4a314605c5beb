//! What this process had when it started, before any test could change it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{fs, ptr};

use libc::c_char;

use super::thread_mark;

const PATH_MAX: usize = libc::PATH_MAX as usize;

/// It ends at its first NUL.
static WORKING_DIR: OnceLock<[u8; PATH_MAX]> = OnceLock::new();

/// The address of the first list of variables, and the sum of its entries.
static FIRST_LIST: AtomicUsize = AtomicUsize::new(0);
static FIRST_SUM: AtomicUsize = AtomicUsize::new(0);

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
        FIRST_LIST.store(list.addr(), Relaxed);
        FIRST_SUM.store(sum_of_first_list().unwrap_or(0), Relaxed);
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
    sum_of_first_list() == Some(FIRST_SUM.load(Relaxed))
}

fn current_list() -> *const *const c_char {
    // SAFETY: this reads one word that libc always has.
    unsafe { ptr::read_volatile(&raw const environ) }
}

/// Returns `None` once a new variable has made libc move the list. Any other change replaces an entry.
fn sum_of_first_list() -> Option<usize> {
    let mut cursor = current_list();
    if cursor.is_null() || cursor.addr() != FIRST_LIST.load(Relaxed) {
        return None;
    }
    let mut sum = 0_usize;
    loop {
        // SAFETY: the first list is never freed and never grows, so this stops at its final null.
        let entry = unsafe { ptr::read_volatile(cursor) };
        if entry.is_null() {
            return Some(sum);
        }
        sum = sum.wrapping_add(entry.addr());
        cursor = cursor.wrapping_add(1);
    }
}
