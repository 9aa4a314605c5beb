//! Whether a keeper holds enough of its owner's that it must [restart](super::restart).
//!
//! That doubles the cost of a child, and most test processes are small and have mapped only their code.

use std::ffi::CStr;

use rustix::fs::{self, Mode, OFlags};

/// With the pages of code that it is yet to touch, a keeper of this size stays within 10 MB.
const MOST_RESIDENT_KB: u64 = 7_000;

/// When that cannot be told, it does.
pub(super) fn holds_too_much() -> bool {
    is_small() != Some(true) || maps_only_code() != Some(true)
}

fn is_small() -> Option<bool> {
    let mut kilobytes = 0_u64;
    for_each_line(c"/proc/self/status", |line| {
        let mut words = line.split_ascii_whitespace();
        if let Some("VmRSS:" | "VmSwap:") = words.next() {
            kilobytes = kilobytes.checked_add(words.next()?.parse().ok()?)?;
        }
        Some(())
    })?;
    Some(kilobytes <= MOST_RESIDENT_KB)
}

/// A program or library is mapped privately, in parts that lie side by side. One of them is executable.
fn maps_only_code() -> Option<bool> {
    let mut file = 0_u64;
    let mut is_code = true;
    let mut has_other = false;
    for_each_line(c"/proc/self/maps", |line| {
        // The line reads `addresses permissions offset device inode path`.
        let mut words = line.split_ascii_whitespace();
        let permissions = words.nth(1)?;
        let inode = words.nth(2)?.parse().ok()?;
        if inode != 0 && inode != file {
            has_other |= !is_code;
            file = inode;
            is_code = false;
        }
        is_code |= inode != 0 && permissions.contains('x');
        has_other |= permissions.ends_with('s');
        Some(())
    })?;
    Some(is_code && !has_other)
}

/// Gives `visit` the start of each line, without allocating.
fn for_each_line(path: &CStr, mut visit: impl FnMut(&str) -> Option<()>) -> Option<()> {
    let file = fs::open(path, OFlags::CLOEXEC, Mode::empty()).ok()?;
    let mut chunk = [0; 4096];
    let mut line = [0; 96];
    let mut length = 0;
    loop {
        let filled = rustix::io::read(&file, &mut chunk[..]).ok()?;
        if filled == 0 {
            return Some(());
        }
        for piece in chunk.get(..filled)?.split_inclusive(|byte| *byte == b'\n') {
            let taken = piece.len().min(line.len() - length);
            line.get_mut(length..length + taken)?
                .copy_from_slice(piece.get(..taken)?);
            length += taken;
            if piece.ends_with(b"\n") {
                visit(line.get(..length)?.utf8_chunks().next()?.valid())?;
                length = 0;
            }
        }
    }
}
