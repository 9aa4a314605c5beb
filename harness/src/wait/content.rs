//! Waits on what a file holds.

use std::io::{self, Read};
use std::path::Path;
use std::task::Context;
use std::{fmt, fs};

use super::file::{Exists, Target, show};
use super::{Check, Probe, Wait};
use crate::{sys, text};

const DEFAULT_MAX_SIZE: u64 = 16 * 1024 * 1024;
const TAIL: usize = 200;

/// The condition that a file's bytes pass the test `T`.
#[derive(Debug)]
pub struct Content<T> {
    target: Target,
    max_size: u64,
    test: T,
    /// The size and tail of the last content that failed the test.
    seen: (usize, Vec<u8>),
}

pub trait ContentTest {
    type Output;

    fn test(&mut self, bytes: &[u8]) -> Option<Self::Output>;

    /// Completes "waiting for the file to …".
    fn expectation(&self) -> String;

    /// Why the last content failed, where its tail does not show that.
    fn objection(&self) -> Option<&str> {
        None
    }
}

/// The test of [`Wait::containing`].
#[derive(Debug)]
pub struct Containing(String);

/// The test that a file's bytes satisfy a closure.
pub struct Matching<F>(F);

impl Wait<Exists> {
    /// Waits until the file contains `text`, and gives the very content that did.
    ///
    /// Bytes that are not UTF-8 are replaced with U+FFFD, and a character that is still being
    /// written at the end is left out.
    pub fn containing(self, text: impl Into<String>) -> Wait<Content<Containing>> {
        self.map(|Exists(target)| Content::new(target, Containing(text.into())))
    }

    /// Waits until the file's bytes satisfy `condition`, and gives the very bytes that did.
    pub fn matching<F: FnMut(&[u8]) -> bool>(self, condition: F) -> Wait<Content<Matching<F>>> {
        self.map(|Exists(target)| Content::new(target, Matching(condition)))
    }
}

impl<T: ContentTest> Wait<Content<T>> {
    /// Fails at once on a file of more than this many bytes. The default is 16 MiB.
    pub fn max_size(self, bytes: u64) -> Self {
        self.map(|content| Content {
            max_size: bytes,
            ..content
        })
    }
}

impl<T> Content<T> {
    pub(super) fn new(target: Target, test: T) -> Self {
        Self {
            target,
            max_size: DEFAULT_MAX_SIZE,
            test,
            seen: (0, Vec::new()),
        }
    }

    pub(super) fn with_test<U>(self, change: impl FnOnce(T) -> U) -> Content<U> {
        Content {
            target: self.target,
            max_size: self.max_size,
            test: change(self.test),
            seen: self.seen,
        }
    }
}

/// Reads a regular file, and never blocks on anything else.
pub(crate) fn read_file(path: &Path, max_size: u64) -> io::Result<Vec<u8>> {
    let too_large = || {
        io::Error::other(format!(
            "it is larger than the limit of {max_size} bytes; raise that with `.max_size(bytes)`"
        ))
    };
    // Before opening, since opening a FIFO or a device already disturbs it.
    match fs::metadata(path)? {
        metadata if metadata.is_dir() => {
            return Err(io::Error::other(
                "it is a directory, which has no content to read",
            ));
        }
        metadata if !metadata.is_file() => {
            return Err(io::Error::other(
                "it is a FIFO, socket or device, not a regular file",
            ));
        }
        metadata if metadata.len() > max_size => return Err(too_large()),
        _ => {}
    }
    let mut bytes = Vec::new();
    sys::open_without_blocking(path)?
        .take(max_size.saturating_add(1))
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > max_size {
        Err(too_large())
    } else {
        Ok(bytes)
    }
}

impl<T: ContentTest> Probe for Content<T> {
    type Output = T::Output;

    fn check(&mut self, _: &mut Context<'_>, _: bool) -> Check<T::Output> {
        self.target
            .saw(read_file(&self.target.path, self.max_size), |bytes| {
                self.seen = (
                    bytes.len(),
                    bytes[bytes.len().saturating_sub(TAIL)..].to_vec(),
                );
                self.test.test(&bytes).map_or(Check::NotYet, Check::Met)
            })
    }

    fn subject(&self) -> String {
        format!("{} to {}", show(&self.target.path), self.test.expectation())
    }

    fn last_seen(&self) -> String {
        self.target.describe(|| {
            let (size, tail) = (
                self.seen.0,
                text::line(&String::from_utf8_lossy(&self.seen.1), TAIL),
            );
            let content = if size == 0 {
                "an empty file (0 bytes)".into()
            } else {
                format!("{}, ending in `{tail}`", text::count(size, "byte"))
            };
            self.test.objection().map_or_else(
                || content.clone(),
                |objection| format!("{objection}; {content}"),
            )
        })
    }

    fn path(&self) -> Option<&Path> {
        Some(&self.target.path)
    }
}

impl ContentTest for Containing {
    type Output = String;

    fn test(&mut self, bytes: &[u8]) -> Option<String> {
        let last = bytes
            .utf8_chunks()
            .last()
            .map_or(&[][..], |chunk| chunk.invalid());
        let unfinished = if str::from_utf8(last).is_err_and(|error| error.error_len().is_none()) {
            last.len()
        } else {
            0
        };
        let text = String::from_utf8_lossy(&bytes[..bytes.len() - unfinished]);
        text.contains(&self.0).then(|| text.into_owned())
    }

    fn expectation(&self) -> String {
        format!("contain \"{}\"", text::line(&self.0, TAIL))
    }
}

impl<F: FnMut(&[u8]) -> bool> ContentTest for Matching<F> {
    type Output = Vec<u8>;

    fn test(&mut self, bytes: &[u8]) -> Option<Vec<u8>> {
        (self.0)(bytes).then(|| bytes.to_vec())
    }

    fn expectation(&self) -> String {
        "match the condition".into()
    }
}

impl<F> fmt::Debug for Matching<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Matching").finish_non_exhaustive()
    }
}
