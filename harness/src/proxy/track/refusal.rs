//! Lets a refused call return.
//!
//! A refusal stops its caller by unwinding. That would poison a lock around the manager, or end a
//! worker that all tests share. So for such a caller it is caught here, and the method returns a
//! stand-in for its result. The test has failed either way, and the manager has not been called.

use std::panic::resume_unwind;

use crate::proxy::call::Refused;
use crate::proxy::injection::Injected;
use crate::util::panic::{self, Caught};

/// Why the manager's method is not to run.
pub enum Stopped {
    Injected(Injected),
    Refused(Refused),
}

pub(super) async fn await_admission<T>(
    must_not_unwind: bool,
    admission: impl Future<Output = Result<T, Injected>>,
) -> Result<T, Stopped> {
    let admitted = if must_not_unwind {
        panic::catch_async(admission).await.map_err(only_refusal)?
    } else {
        admission.await
    };
    admitted.map_err(Stopped::Injected)
}

#[inline]
pub(super) fn catch_refusal<T>(
    must_not_unwind: bool,
    admit: impl FnOnce() -> T,
) -> Result<T, Stopped> {
    if must_not_unwind {
        panic::catch(admit).map_err(only_refusal)
    } else {
        Ok(admit())
    }
}

/// Any other panic goes on.
fn only_refusal(caught: Caught) -> Stopped {
    match caught.payload.downcast() {
        Ok(refused) => Stopped::Refused(*refused),
        Err(other) => resume_unwind(other),
    }
}
