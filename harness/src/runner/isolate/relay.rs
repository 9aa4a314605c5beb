//! Passes the child's output on, in bounded memory.
//!
//! If libtest captures output, that stays in memory, so only the first and the last part go there. If it
//! does not, all is passed on as it comes, and a slow reader holds the child back.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, PipeReader, Read, Write};
use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::protocol::START_MARK;
use crate::process::background;
use crate::util::error::Error;

/// The size of the first part, and that of the last.
const PART: usize = 4 << 20;
/// A line that is longer than this is passed on in pieces.
const CHUNK: usize = 64 << 10;

pub(super) struct Relay(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    is_captured: bool,
    has_seen_mark: bool,
    has_ended: bool,
    /// What has come since the last line feed.
    unfinished: Vec<u8>,
    kept: Kept,
}

#[derive(Default)]
struct Kept {
    first: Vec<u8>,
    omitted: usize,
    last: VecDeque<u8>,
}

impl Relay {
    /// `ended` is notified at the end of the output.
    pub fn start(
        mut pipe: PipeReader,
        is_captured: bool,
        ended: Arc<Notify>,
    ) -> Result<Self, Error> {
        let state = Arc::new(Mutex::new(State {
            is_captured,
            ..State::default()
        }));
        let relay = Self(Arc::clone(&state));
        background::spawn("relay", move || {
            let mut chunk = vec![0; CHUNK];
            loop {
                match pipe.read(&mut chunk) {
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    Ok(0) | Err(_) => break,
                    Ok(length) => state.lock().take(&chunk[..length]),
                }
            }
            state.lock().has_ended = true;
            ended.notify_waiters();
        })?;
        Ok(relay)
    }

    /// Whether the child has got as far as our attribute.
    pub fn has_seen_mark(&self) -> bool {
        self.0.lock().has_seen_mark
    }

    pub fn has_ended(&self) -> bool {
        self.0.lock().has_ended
    }

    /// Prints what has been kept. If the child never got as far as the mark, that is libtest's output too.
    pub fn finish(self) {
        let mut state = self.0.lock();
        let rest = mem::take(&mut state.unfinished);
        state.pass_on(&rest);
        mem::take(&mut state.kept).print();
    }
}

impl State {
    /// Passes on whole lines, so that those of two tests do not mix.
    fn take(&mut self, chunk: &[u8]) {
        let length = match chunk.iter().rposition(|byte| *byte == b'\n') {
            Some(last) => last + 1,
            None if self.unfinished.len() >= CHUNK => chunk.len(),
            None => return self.unfinished.extend(chunk),
        };
        let mut lines = mem::replace(&mut self.unfinished, chunk[length..].to_vec());
        lines.extend(&chunk[..length]);
        let after_mark = self.skip_to_mark(&lines);
        self.pass_on(after_mark);
    }

    /// Returns all of `lines` unless the mark is among them.
    fn skip_to_mark<'a>(&mut self, lines: &'a [u8]) -> &'a [u8] {
        if self.has_seen_mark {
            return lines;
        }
        let mut windows = lines.windows(START_MARK.len());
        let Some(mark) = windows.position(|window| window == START_MARK.as_bytes()) else {
            return lines;
        };
        self.has_seen_mark = true;
        self.kept = Kept::default();
        &lines[mark + START_MARK.len()..]
    }

    fn pass_on(&mut self, bytes: &[u8]) {
        if self.is_captured || !self.has_seen_mark {
            self.kept.append(bytes);
        } else {
            let _ = io::stdout().write_all(bytes);
        }
    }
}

impl Kept {
    fn append(&mut self, bytes: &[u8]) {
        let (first, last) = bytes.split_at(bytes.len().min(PART - self.first.len()));
        self.first.extend(first);
        let excess = (self.last.len() + last.len()).saturating_sub(PART);
        self.last.drain(..excess);
        self.last.extend(last);
        self.omitted += excess;
    }

    fn print(mut self) {
        if self.omitted > 0 {
            let gap = format!(
                "\nsession-test: {} bytes are left out here, as an isolated test keeps the first and \
                 the last {} MiB of its output; `--nocapture` shows all\n",
                self.omitted,
                PART >> 20
            );
            self.first.extend(gap.as_bytes());
        }
        self.first.extend(self.last);
        print!("{}", String::from_utf8_lossy(&self.first));
    }
}
