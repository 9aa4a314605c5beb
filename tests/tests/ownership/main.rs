//! Ownership in the orders that are hardest to get right, and the options that widen or check it.

mod eager;
mod leaks;
mod names;
mod owns_all;
mod rivals;
mod slot_files;
mod slots;
mod stale;
mod unlucky;
mod uses;
mod verify;
