//! What a test must be granted before it starts.

use std::any::TypeId;

use crate::admission::{Claim, Key};
use crate::digest;

/// What a test must be granted before it starts: locks, slots, exclusivity, the shared runtime.
///
/// A fixture that asks for others in its set-up passes their needs on in
/// [`Fixture::needs`](crate::Fixture::needs).
#[derive(Debug, Default)]
pub struct Needs {
    pub(super) fixtures: Vec<TypeId>,
    pub(crate) claims: Vec<Claim>,
    pub(crate) shared_runtime: bool,
    /// Each starts a shared manager, and returns once that has succeeded or failed.
    pub(crate) starts: Vec<fn()>,
}

impl Needs {
    /// Keeps out other tests that name this lock, in any process of this user, as
    /// `#[session_test(lock = "name")]` does.
    pub fn lock(&mut self, name: &str) {
        let key = Key::Machine(digest::digest(&["lock", name]));
        self.claim(Claim {
            key,
            label: format!("the lock {name:?}"),
            exclusive: true,
            slots: None,
        });
    }

    /// Of two claims on one thing, the stronger wins.
    pub(crate) fn claim(&mut self, claim: Claim) {
        match self.claims.iter_mut().find(|known| known.key == claim.key) {
            Some(known) => {
                known.exclusive |= claim.exclusive;
                known.slots = known.slots.into_iter().chain(claim.slots).min();
            }
            None => self.claims.push(claim),
        }
    }

    pub(crate) fn covers(&self, claim: &Claim) -> bool {
        self.claims.iter().any(|held| held.covers(claim))
    }
}
