//! Finds the method that `inject!` names, at compile time.
//!
//! A proxy's methods are spread over blocks that know nothing of each other, and two blocks may
//! declare one name. So each method is a trait implementation, keyed by hashes of its name and of
//! its block's trait.

use crate::proxy::{Declared, Handle};
use crate::sessions::{Injection, InjectionTarget};

/// `BLOCK` is zero for a plain `impl`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` declares no method of this name",
    note = "faults can be injected only into methods that are written in a `#[session_proxy]` block"
)]
pub trait Declares<const NAME: u64, const BLOCK: u64> {
    fn target() -> InjectionTarget;
}

/// Returns the FNV-1a hash. std's hashers cannot run at compile time.
#[must_use]
pub const fn name_hash(name: &str) -> u64 {
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    let mut rest = name.as_bytes();
    while let [byte, tail @ ..] = rest {
        hash = (hash ^ *byte as u64).wrapping_mul(0x100_0000_01b3);
        rest = tail;
    }
    hash
}

/// Method resolution tries `find` here for a plain block, and through `Deref` for a trait's.
pub struct Lookup<'a, P: Declared, const NAME: u64>(AnyBlock<'a, P, NAME>);

pub struct AnyBlock<'a, P: Declared, const NAME: u64>(&'a Handle<P>);

falls_back!(['a, P: Declared, const NAME: u64] Lookup<'a, P, NAME> => AnyBlock<'a, P, NAME>);

impl<'a, P: Declared, const NAME: u64> Lookup<'a, P, NAME> {
    pub fn new(handle: &'a Handle<P>) -> Self {
        Self(AnyBlock(handle))
    }
}

impl<P: Declared + Declares<NAME, 0>, const NAME: u64> Lookup<'_, P, NAME> {
    pub fn find(&self) -> Injection {
        self.0.find::<0>()
    }
}

impl<P: Declared, const NAME: u64> AnyBlock<'_, P, NAME> {
    pub fn find<const BLOCK: u64>(&self) -> Injection
    where
        P: Declares<NAME, BLOCK>,
    {
        self.0.injection(P::target())
    }
}
