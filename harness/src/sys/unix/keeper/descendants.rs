//! What a keeper keeps, and what a round of signals has done to that.

use rustix::process::Pid;

/// A child and all that it has started. Each platform finds them in its own way.
#[derive(Clone, Copy, Debug)]
pub(super) struct Descendants {
    pub child: Pid,
    /// Whether their orphans come to the keeper. If not, they are known by their group.
    pub are_adopted: bool,
}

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
