//! A second record of who holds what, which lasts even if the queue's files are removed.
//!
//! Each thing has a range of numbers. An exclusive holder locks all of it, a holder of a slot locks
//! that slot's number, and any other holder locks the first number.

use std::io;
use std::ops::Range;
use std::path::Path;

use super::need::{Key, Need};
use crate::process::shortage;
use crate::sys::{self, RangeLocks};
use crate::util::digest;

const RANGE_LENGTH: i64 = 1 << 20;

/// Keeps the needs on the record until it is dropped.
#[derive(Debug)]
pub(super) struct Holding {
    /// `None` on a system without such locks, where only the files tell.
    _locks: Option<RangeLocks>,
}

/// Puts the needs on the record, or returns the one that somebody else holds. Call it during a turn.
pub(super) fn hold<'a>(
    queue_dir: &Path,
    needs: &'a [Need],
) -> io::Result<Result<Holding, &'a Need>> {
    match try_hold(queue_dir, needs) {
        Err(error) if !shortage::is_one(&error) => Ok(Ok(Holding { _locks: None })),
        result => result,
    }
}

fn try_hold<'a>(queue_dir: &Path, needs: &'a [Need]) -> io::Result<Result<Holding, &'a Need>> {
    let locks = RangeLocks::new()?;
    // Containers may have one root directory, and yet each its own `/tmp`.
    let queue = format!("{} {}", sys::device_of(queue_dir)?, queue_dir.display());
    for need in needs {
        let Key::Machine(key) = &need.key else {
            continue;
        };
        let start = (digest::checksum(&[&queue, key]) >> 22).cast_signed() * RANGE_LENGTH;
        match free_part(&locks, start..start + RANGE_LENGTH, need)? {
            Some(part) => locks.hold(part)?,
            None => return Ok(Err(need)),
        }
    }
    Ok(Ok(Holding {
        _locks: Some(locks),
    }))
}

/// Returns the part of the thing's range that the need is to lock, if that is to be had.
fn free_part(locks: &RangeLocks, all: Range<i64>, need: &Need) -> io::Result<Option<Range<i64>>> {
    if need.is_exclusive {
        let is_free = !locks.is_held_by_another(all.clone())?;
        return Ok(if is_free { Some(all) } else { None });
    }
    // Only an exclusive holder has the last number.
    if locks.is_held_by_another(all.end - 1..all.end)? {
        return Ok(None);
    }
    let Some(slots) = need.slots else {
        return Ok(Some(all.start..all.start + 1));
    };
    for slot in (all.start + 1..all.end - 1).take(slots) {
        if !locks.is_held_by_another(slot..slot + 1)? {
            return Ok(Some(slot..slot + 1));
        }
    }
    Ok(None)
}
