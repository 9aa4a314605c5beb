//! What one `track` attribute says about its manager.
//!
//! Blocks are collected at link time. So teardown finds a close in a block that no test has called,
//! and a `shared` manager can start before the first test.

use std::any::{Any, TypeId};
use std::panic::Location;
use std::path::Path;
use std::sync::LazyLock;

use futures_util::future::BoxFuture;

use super::id::Id;
use super::place::Place;
use crate::fixtures::shared::SharedFixture;
use crate::util::future::Job;

pub struct Block {
    /// How reports name the manager.
    pub name: &'static str,
    pub subject: Subject,
    /// `None` if the id's type is a parameter of the block.
    pub id: Option<fn() -> TypeId>,
    /// The names of its `closes` methods.
    pub closes: &'static [&'static str],
    /// Set if it shares its `impl` block with another that has the same type of id and other closes.
    pub is_own_kind: bool,
    pub ends_on_drop: bool,
    pub allow_strays: bool,
    /// The fixture that evaluates `shared = …`.
    pub shared: Option<fn() -> &'static SharedFixture>,
    /// `None` if the block is generic. Its methods then have one for each type.
    pub access: Option<&'static Access>,
    pub lines: Lines,
}

/// What a block is on.
#[derive(Clone, Copy)]
pub enum Subject {
    /// Methods of the type with this full name.
    Type(fn() -> &'static str),
    /// Methods of a generic type, of which only [`Block::name`] is known.
    Generic,
    /// Functions without `self`, in the module or type with this full name.
    Functions(fn() -> &'static str),
}

/// How the harness finds a block's manager in a value, and calls it.
pub struct Access {
    /// Looks for the manager in a value, which may be a pointer to it or a lock around it.
    /// Functions have none, as they need no value.
    pub locate: Option<fn(&dyn Any) -> Option<Located>>,
    pub id_type: fn() -> TypeId,
    pub callbacks: Callbacks,
}

/// Where a value has a manager.
#[derive(Clone, Copy)]
pub struct Located {
    /// That of the manager, of its lock, or of what the clones of a handle share.
    pub(crate) place: Place,
    pub(crate) shape: Shape,
    /// Whether a call of one of its methods has to take a lock first.
    pub(crate) needs_lock: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    /// The value is the manager or its lock.
    Itself,
    /// The value is the only pointer to it.
    OnlyPointer,
    /// Other values may lead to it too.
    Shared,
}

/// The methods that the harness calls. Each gets a value in which `locate` has found the manager.
pub struct Callbacks {
    pub close: Option<CloseFn>,
    pub exists: Option<ExistsFn>,
    /// The same for a caller whose future must stay `Send`. It cannot take a lock.
    pub exists_sendable: Option<QuestionFn>,
}

pub type CloseFn = for<'a> fn(&'a dyn Any, &'a Id) -> Job<'a>;
pub type ExistsFn = for<'a> fn(&'a dyn Any, &'a Id) -> Job<'a, bool>;
pub type QuestionFn = for<'a> fn(&'a dyn Any, &'a Id) -> Question<'a>;

/// A call of `exists` that may move between threads.
pub type Question<'a> = BoxFuture<'a, Result<bool, String>>;

/// A range of lines in the user's source.
#[derive(Clone, Copy)]
pub struct Lines {
    pub file: &'static str,
    pub first: u32,
    pub last: u32,
}

/// An entry of the list of blocks.
pub struct Registered(pub &'static Block);

inventory::collect!(Registered);

/// Returns every block of the program, in the order of their source.
pub(crate) fn all() -> &'static [&'static Block] {
    static BLOCKS: LazyLock<Vec<&'static Block>> = LazyLock::new(|| {
        let registered = inventory::iter::<Registered>.into_iter();
        let mut blocks: Vec<_> = registered.map(|entry| entry.0).collect();
        blocks.sort_by_key(|block| (block.lines.file, block.lines.first));
        blocks
    });
    &BLOCKS
}

impl Block {
    pub(crate) fn has_id(&self, id_type: TypeId) -> bool {
        self.id.is_none_or(|own| own() == id_type)
    }

    /// Whether a value at `place` may be this block's manager, or a lock around it.
    pub(crate) fn may_be_for(&self, place: &Place) -> bool {
        let is_on_functions = matches!(self.subject, Subject::Functions(_));
        self.is_on(place.content_type()) || (place.holds_trait_object() && !is_on_functions)
    }

    /// Whether it is on the type, or in the module, with this full name.
    pub(crate) fn is_on(&self, full_name: &str) -> bool {
        match self.subject {
            Subject::Type(name) | Subject::Functions(name) => name() == full_name,
            Subject::Generic => {
                let path = full_name.split('<').next().unwrap_or(full_name);
                path.rsplit("::").next() == Some(self.name)
            }
        }
    }

    /// Whether the two are on one type, or in one module.
    pub(crate) fn is_beside(&self, other: &Self) -> bool {
        match (self.subject, other.subject) {
            (Subject::Generic, _) | (_, Subject::Generic) => self.name == other.name,
            (
                Subject::Type(first) | Subject::Functions(first),
                Subject::Type(second) | Subject::Functions(second),
            ) => first() == second(),
        }
    }

    /// Returns the blocks of this one's manager and type of id, itself included. What one of them
    /// says of the manager holds for all.
    pub(crate) fn family(&self, id_type: TypeId) -> impl Iterator<Item = &'static Self> {
        let is_related =
            move |other: &&'static Self| self.is_beside(other) && other.has_id(id_type);
        all().iter().copied().filter(is_related)
    }
}

impl Lines {
    /// Rust 1.90 gives a location the full path of its file, if another crate has instantiated its code.
    pub(crate) fn contain(&self, location: &Location<'_>) -> bool {
        (self.first..=self.last).contains(&location.line())
            && Path::new(location.file()).ends_with(self.file)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_location_may_have_a_longer_path_than_its_lines() {
        let has_this_line = |file| {
            let lines = Lines {
                file,
                first: 1,
                last: u32::MAX,
            };
            lines.contain(Location::caller())
        };
        assert!(has_this_line("sessions/block.rs"));
        assert!(!has_this_line("lock.rs"));
    }
}
