//! A quick hash for ids. SipHash would slow every call, only to guard a test against itself.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

pub(super) type IdMap<Id, V> = HashMap<Id, V, BuildHasherDefault<Folding>>;

#[derive(Default)]
pub(super) struct Folding(u64);

impl Hasher for Folding {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        words
            .iter()
            .for_each(|word| self.write_u64(u64::from_ne_bytes(*word)));
        self.write_u64(
            rest.iter()
                .fold(1, |word, byte| word << 8 | u64::from(*byte)),
        );
    }

    /// Both halves of the product are kept, so that every bit of a word reaches every bit of the hash.
    /// The lowest four go round it: ids that count up then share cache lines in a large table.
    #[inline]
    fn write_u64(&mut self, word: u64) {
        let product = u128::from(self.0 ^ (word >> 4)) * 0x9e37_79b9_7f4a_7c15;
        self.0 = (product as u64 ^ (product >> 64) as u64) ^ (word & 15) ^ (word << 60);
    }

    #[inline]
    fn write_u32(&mut self, word: u32) {
        self.write_u64(word.into());
    }

    #[inline]
    fn write_usize(&mut self, word: usize) {
        self.write_u64(word as u64);
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}
