/// How many bytes are kept for a client that does not read. The oldest go first.
const CAPACITY: usize = 1 << 20;

/// What a terminal has printed and no client has read yet.
#[derive(Debug, Default)]
pub(super) struct Unread(Vec<u8>);

impl Unread {
    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
        self.0.drain(..self.0.len().saturating_sub(CAPACITY));
    }

    /// Takes the text, but for a last character of which only the first bytes have arrived.
    pub(super) fn take(&mut self) -> String {
        let unfinished =
            self.0
                .utf8_chunks()
                .last()
                .map_or(0, |chunk| match str::from_utf8(chunk.invalid()) {
                    Err(error) if error.error_len().is_none() => chunk.invalid().len(),
                    _ => 0,
                });
        let whole = self.0.drain(..self.0.len() - unfinished);
        String::from_utf8_lossy(whole.as_slice()).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_in_two_pieces_is_read_whole() {
        let mut unread = Unread::default();
        let (head, tail) = "a日".as_bytes().split_at(2);
        unread.push(head);
        assert_eq!(unread.take(), "a");
        unread.push(tail);
        assert_eq!(unread.take(), "日");
    }

    #[test]
    fn a_byte_that_starts_no_character_is_not_held_back() {
        let mut unread = Unread::default();
        unread.push(b"a\xff");
        assert_eq!(unread.take(), "a\u{fffd}");
    }

    #[test]
    fn the_oldest_output_makes_room() {
        let mut unread = Unread::default();
        unread.push(b"old");
        unread.push(&vec![b'x'; CAPACITY - 1]);
        assert!(unread.take().starts_with("dx"));
    }
}
