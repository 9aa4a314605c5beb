//! What a round of signals has done.

use rustix::process::Pid;

/// Who has had the signal already. Many programs take a second one as an order to skip their cleanup.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reached {
    Nobody,
    Child,
    Group,
}

#[derive(Default)]
pub(super) struct Tally {
    pub signalled: usize,
    /// One that may not be signalled, as it belongs to another user.
    pub refused: Option<Pid>,
}
