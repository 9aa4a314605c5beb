//! Hashes that are the same in every release, and names that no other run has.

use std::hash::{BuildHasher, Hasher, RandomState};

const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

/// SipHash-2-4 of the parts, each followed by the byte 0xFF, which UTF-8 never contains.
#[expect(
    deprecated,
    reason = "its replacement may change between Rust releases, and these are stored"
)]
pub(crate) fn checksum(parts: &[&str]) -> u64 {
    let mut hasher = std::hash::SipHasher::new_with_keys(0, 0);
    for part in parts {
        hasher.write(part.as_bytes());
        hasher.write(&[0xFF]);
    }
    hasher.finish()
}

/// Stands for text that may hold a secret, or characters that a file name cannot.
pub(crate) fn digest(parts: &[&str]) -> String {
    format!("{:016x}", checksum(parts))
}

/// Returns `length` random digits and lower-case letters. There are bits for twelve.
pub(crate) fn random_name(length: usize) -> String {
    let mut bits = RandomState::new().hash_one(std::process::id());
    let mut name = String::new();
    for _ in 0..length {
        name.push(char::from(ALPHABET[bits as usize % ALPHABET.len()]));
        bits /= ALPHABET.len() as u64;
    }
    name
}

/// Whether [`random_name`] could have returned `name`.
pub(crate) fn is_random_name(name: &[u8], length: usize) -> bool {
    name.len() == length && name.iter().all(|byte| ALPHABET.contains(byte))
}
