//! Ownership in the orders that are hardest to get right: reused ids, cancelled calls and stale
//! proxies.

mod eager;
mod rivals;
mod slots;
mod unlucky;
