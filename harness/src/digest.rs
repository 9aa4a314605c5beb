//! Hashes that are the same in every release, and names that no other run has.

use std::hash::{BuildHasher, Hasher, RandomState};

/// SipHash-2-4 of the parts, each followed by the byte 0xFF, which UTF-8 never contains.
#[expect(deprecated, reason = "its replacement may change between Rust releases, and these are stored")]
fn sip(key: u64, parts: &[&str]) -> u64 {
    let mut hasher = std::hash::SipHasher::new_with_keys(key, 0);
    for part in parts {
        hasher.write(part.as_bytes());
        hasher.write(&[0xFF]);
    }
    hasher.finish()
}

pub(crate) fn checksum(parts: &[&str]) -> u64 {
    sip(0, parts)
}

/// Stands for text that may hold a secret, or characters that a file name cannot.
pub(crate) fn digest(parts: &[&str]) -> String {
    format!("{:016x}{:016x}", sip(1, parts), sip(2, parts))
}

/// Up to twelve random digits and lower-case letters.
pub(crate) fn random_name(length: usize) -> String {
    const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    let bits = RandomState::new().hash_one(std::process::id());
    (0..length).map(|place| char::from(ALPHABET[(bits >> (5 * place)) as usize % 32])).collect()
}
