//! What the code on this thread is part of, for a tracked method that it calls.
//!
//! A manager's methods call each other, and a proxy's call the manager's. So a tracked method has to
//! know whether its work is being recorded already, and whether its caller is the test or the manager
//! itself. Each such method has a frame here while it runs. An async one has it during each poll.

use std::cell::RefCell;
use std::future;
use std::pin::{Pin, pin};

use super::ledger::{CreateTicket, OwnerId, SessionKey};
use super::method::{CloseKind, Invocation, Method, Role};
use crate::scope::{Caller, Timing};

thread_local! {
    /// The outermost comes first.
    static FRAMES: RefCell<Vec<Frame>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub sight: Sight,
    /// Whether its code has been shown other tests' sessions, and so may look at each of them.
    pub has_seen_all: bool,
    pub call: Option<EnclosingCall>,
}

/// What a tracked listing shows to the code of a frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sight {
    /// What it shows to that code's caller.
    Inherited,
    /// Every session of the manager with this type's name, as one of its own methods needs to save or
    /// rebuild its state.
    WholeOf(&'static str),
    /// Only the test's sessions of that manager, for a method that is named by `sees_own`.
    OwnOf(&'static str),
    /// Every session of any manager, whatever frames follow. Ids are allocated and limits are checked
    /// by the truth.
    Everything,
}

/// A call that is being recorded.
#[derive(Clone, Copy)]
pub(super) struct EnclosingCall {
    /// The address of its books.
    pub books: usize,
    pub call: Invocation,
    /// Its owner, and the number of that one's view for which it runs.
    pub view: Option<(OwnerId, usize)>,
    pub spares_caller: bool,
    pub create: Option<EnclosingCreate>,
    pub close: Option<(SessionKey, CloseKind)>,
}

#[derive(Clone, Copy)]
pub(super) struct EnclosingCreate {
    pub ticket: CreateTicket,
    /// `None` if it runs for no test.
    pub owner: Option<OwnerId>,
    /// The outermost create, which is the one that reports name.
    pub call: Invocation,
    pub timing: Timing,
}

/// Takes its frame off the thread when it is dropped.
pub(super) struct Entered<'a>(&'a mut Frame);

impl Frame {
    #[inline]
    pub fn new(sight: Sight) -> Self {
        Self {
            sight,
            has_seen_all: sight == Sight::Everything,
            call: None,
        }
    }

    /// Returns the frame of a method with roles. `manager` is the full name of a tracked one's type.
    #[inline]
    pub fn of_method(method: &Method, manager: &'static str, creates: bool) -> Self {
        let sight = if creates || method.has(Role::Exists) || method.has(Role::SeesAll) {
            Sight::Everything
        } else if method.tracked().is_none() {
            Sight::Inherited
        } else if method.has(Role::SeesOwn) {
            Sight::OwnOf(manager)
        } else {
            Sight::WholeOf(manager)
        };
        let mut frame = Self::new(sight);
        frame.has_seen_all |= method.has(Role::Lists);
        frame
    }

    #[inline]
    pub fn enter(&mut self) -> Entered<'_> {
        push(*self);
        Entered(self)
    }
}

impl Drop for Entered<'_> {
    #[inline]
    fn drop(&mut self) {
        // An async method keeps what it has seen for its next poll.
        self.0.has_seen_all |= pop().is_some_and(|frame| frame.has_seen_all);
    }
}

#[inline]
fn push(frame: Frame) {
    with_frames(|frames| frames.push(frame));
}

#[inline]
fn pop() -> Option<Frame> {
    with_frames(Vec::pop)
}

/// A destructor of a thread-local may call a tracked method when the frames are gone.
#[inline]
fn with_frames<T: Default>(read: impl FnOnce(&mut Vec<Frame>) -> T) -> T {
    let result = FRAMES.try_with(|frames| read(&mut frames.borrow_mut()));
    result.unwrap_or_default()
}

/// Returns what the calls around the running code are doing in these books, as one call.
#[inline]
pub(super) fn call_in(books: usize) -> Option<EnclosingCall> {
    with_frames(|frames| {
        let mut merged: Option<EnclosingCall> = None;
        for call in frames.iter().filter_map(|frame| frame.call) {
            if call.books == books {
                merged = Some(EnclosingCall {
                    create: call.create.or(merged.and_then(|outer| outer.create)),
                    close: call.close.or(merged.and_then(|outer| outer.close)),
                    ..call
                });
            }
        }
        merged
    })
}

/// Whether a call around the running code, on any manager, must not be unwound.
#[inline]
pub(super) fn spares_caller() -> bool {
    with_frames(|frames| {
        let mut calls = frames.iter().filter_map(|frame| frame.call);
        calls.any(|call| call.spares_caller)
    })
}

/// Whether the running code is part of a test's create, on any manager.
pub(super) fn is_in_create_of_test() -> bool {
    with_frames(|frames| {
        let mut creates = frames.iter().filter_map(|frame| frame.call?.create);
        creates.any(|create| create.owner.is_some())
    })
}

/// Whether the running code is part of no manager's method.
pub(super) fn is_outermost() -> bool {
    with_frames(|frames| frames.is_empty())
}

/// Whether the running code may `use` any session.
#[inline]
pub(super) fn has_seen_all() -> bool {
    with_frames(|frames| frames.iter().any(|frame| frame.has_seen_all))
}

/// Says whether a listing of the manager with this type's name is to be whole for the running code.
/// Returns `None` if no frame has a say.
pub(super) fn sees_whole(manager: &'static str) -> Option<bool> {
    with_frames(|frames| {
        if frames.iter().any(|frame| frame.sight == Sight::Everything) {
            return Some(true);
        }
        let has_a_say = |frame: &Frame| match frame.sight {
            Sight::WholeOf(name) | Sight::OwnOf(name) => name == manager,
            Sight::Inherited | Sight::Everything => false,
        };
        if frames.iter().rfind(|frame| has_a_say(frame))?.sight == Sight::OwnOf(manager) {
            return Some(false);
        }
        // The method that has asked may hand the ids to the one that has called it.
        for frame in frames
            .iter_mut()
            .filter(|frame| frame.sight == Sight::WholeOf(manager))
        {
            frame.has_seen_all = true;
        }
        Some(true)
    })
}

/// Runs `work` with everything in view.
pub fn seeing_everything_now<T>(work: impl FnOnce() -> T) -> T {
    let mut frame = Frame::new(Sight::Everything);
    let _entered = frame.enter();
    work()
}

/// Polls the future with everything in view.
pub(crate) async fn seeing_everything<F: Future>(future: F) -> F::Output {
    OwnMethod::seeing_all().run(pin!(future)).await
}

/// A method of a tracked block that has no role but its sight.
pub struct OwnMethod(Frame);

/// Takes the frame of a sync [`OwnMethod`] off the thread when it is dropped.
pub struct InOwnMethod {
    has_frame: bool,
}

impl OwnMethod {
    /// `manager` is the full name of its type.
    #[inline]
    #[must_use]
    pub fn of(manager: &'static str) -> Self {
        Self(Frame::new(Sight::WholeOf(manager)))
    }

    #[inline]
    #[must_use]
    pub fn seeing_own(manager: &'static str) -> Self {
        Self(Frame::new(Sight::OwnOf(manager)))
    }

    #[inline]
    #[must_use]
    pub fn seeing_all() -> Self {
        Self(Frame::new(Sight::Everything))
    }

    #[inline]
    #[must_use]
    pub fn enter(self) -> InOwnMethod {
        let has_frame = self.matters();
        if has_frame {
            push(self.0);
        }
        InOwnMethod { has_frame }
    }

    #[inline]
    pub fn run<T>(
        mut self,
        mut work: Pin<&mut impl Future<Output = T>>,
    ) -> impl Future<Output = T> {
        future::poll_fn(move |cx| {
            let _entered = if self.matters() {
                Some(self.0.enter())
            } else {
                None
            };
            work.as_mut().poll(cx)
        })
    }

    /// Does what [`run`](Self::run) does, for a method that returns its future.
    pub async fn around<F: Future>(self, work: F) -> F::Output {
        self.run(pin!(work)).await
    }

    /// Outside any test every listing is whole. But the harness's own frames may come before a test's.
    #[inline]
    fn matters(&self) -> bool {
        Caller::current().is_some() || matches!(self.0.sight, Sight::Everything)
    }
}

impl Drop for InOwnMethod {
    #[inline]
    fn drop(&mut self) {
        if self.has_frame {
            pop();
        }
    }
}
