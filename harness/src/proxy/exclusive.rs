//! A proxy that no other test holds meanwhile.

use std::ops::Deref;

use super::definition::{Declared, need};
use crate::scope::{DropOrder, Fixture, Needs, Scope};
use crate::util::error::BoxError;

/// The proxy `P`, with every other test that takes `P` kept out until this one has been torn down.
///
/// It derefs to `P`, and is what `#[exclusive]` methods require. The time spent queueing does not count
/// against the timeout. Tests that do not use `P` run on, unless its manager is shared and
/// [tracked](macro@crate::track). Any test may call such a one, so then no other session test of the process runs.
#[derive(Clone, Debug)]
pub struct Exclusive<P>(pub(super) P);

impl<P: Declared> Fixture for Exclusive<P> {
    const SESSION_TEST_DROP: DropOrder = P::SESSION_TEST_DROP;

    async fn setup(scope: &Scope) -> Result<Self, BoxError> {
        Ok(Self(scope.fixture().await?))
    }

    fn needs(needs: &mut Needs) {
        needs.fixture::<P>();
        needs.add_with(|| need::<P>(true));
        needs.may_run_alone.push(is_open_to_any_test::<P>);
    }
}

/// Call it once the shared things have started.
fn is_open_to_any_test<P: Declared>() -> bool {
    let started = P::SHARING.and_then(|sharing| (sharing.slot)().manager.get());
    started.is_some_and(|started| started.named.holder.is_tracked(started.books.id_type))
}

impl<P> Deref for Exclusive<P> {
    type Target = P;

    fn deref(&self) -> &P {
        &self.0
    }
}
