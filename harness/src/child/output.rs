//! The latest output of a child process.

use std::collections::VecDeque;
use std::io::{ErrorKind, PipeReader, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::wakers::Wakers;
use crate::{background, text};

const RETAINED: usize = 1024 * 1024;

#[derive(Debug, Default)]
pub(super) struct Output {
    bytes: Mutex<VecDeque<u8>>,
    ended: AtomicBool,
    pub changed: Wakers,
}

impl Output {
    /// Reads the pipe to its end, so that the child never blocks on it.
    pub fn collect(mut pipe: PipeReader) -> Arc<Self> {
        let output = Arc::new(Self::default());
        let collected = Arc::clone(&output);
        background::spawn("output", move || {
            let mut chunk = vec![0; 64 * 1024];
            loop {
                match pipe.read(&mut chunk) {
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    Ok(0) | Err(_) => break,
                    Ok(length) => collected.append(&chunk[..length]),
                }
            }
            collected.ended.store(true, Ordering::SeqCst);
            collected.changed.wake_all();
        });
        output
    }

    fn append(&self, chunk: &[u8]) {
        let mut bytes = self.bytes.lock();
        bytes.extend(chunk);
        let excess = bytes.len().saturating_sub(RETAINED);
        bytes.drain(..excess);
        drop(bytes);
        self.changed.wake_all();
    }

    pub fn has_ended(&self) -> bool {
        self.ended.load(Ordering::SeqCst)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.bytes.lock().make_contiguous()).into_owned()
    }

    /// The last few lines, safe to print.
    pub fn tail(&self, lines: usize) -> String {
        let text = self.text();
        let mut tail: Vec<_> = text.lines().rev().take(lines).map(|line| text::line(line, 200)).collect();
        tail.reverse();
        tail.join("\n")
    }
}
