//! Decides whether the `self` of a tracked method is a value that the harness holds.
//!
//! Both are alive while they are compared, so an address cannot have been reused. But a value shares
//! its address with its first field, so the types must agree as well. They are compared by name, as
//! a generic `Self` may borrow, and then has no `TypeId`.

use std::any::{Any, type_name};
use std::ptr;

/// No lock keeps its content further from its own start than this, and the content's alignment.
const LOCK_OVERHEAD: usize = 128;

/// Where a value is, and what it is.
#[derive(Clone, Copy)]
pub struct Place {
    /// Zero for what has no size. Such values have no identity, and no state to tell them apart.
    pub(crate) address: usize,
    size: usize,
    align: usize,
    pub(crate) type_name: &'static str,
}

/// A value that the harness holds, or something that it derefs to.
#[derive(Clone, Copy)]
pub struct Level<'a> {
    pub place: Place,
    /// `None` if it is unsized.
    pub value: Option<&'a dyn Any>,
    /// Whether it is a reference, an `Arc` or a `Box`.
    pub is_pointer: bool,
}

/// A value and the next three things down, as in `&'static LazyLock<Arc<Manager>>`. The last that has
/// no `Deref` fills the rest.
pub type Levels<'a> = [Level<'a>; 4];

/// The `self` of a tracked method.
#[derive(Clone, Copy)]
pub struct Receiver {
    pub(crate) itself: Place,
    /// What the clones of a handle share, as `instance = …` names it.
    pub(crate) shared: Option<Place>,
}

impl Place {
    #[inline]
    pub fn of<T: ?Sized>(value: &T) -> Self {
        let size = size_of_val(value);
        Self {
            address: if size == 0 {
                0
            } else {
                ptr::from_ref(value).addr()
            },
            size,
            align: align_of_val(value),
            type_name: type_name::<T>(),
        }
    }

    /// Returns what stands for the functions without `self` in the module or type of this name.
    #[inline]
    pub(crate) fn of_functions(name: &'static str) -> Self {
        Self {
            address: 0,
            size: 0,
            align: 1,
            type_name: name,
        }
    }

    #[inline]
    pub(crate) fn is(&self, other: &Self) -> bool {
        if self.address != other.address || self.size != other.size {
            return false;
        }
        ptr::eq(self.type_name, other.type_name)
            || self.type_name == other.type_name
            || (self.size > 0 && (is_dyn(self.type_name) || is_dyn(other.type_name)))
    }

    /// Returns the lowest address at which a lock around this could start.
    #[inline]
    pub(crate) fn earliest_lock(&self) -> usize {
        self.address.saturating_sub(LOCK_OVERHEAD + self.align)
    }

    /// Whether this is a lock, of any crate, with `value` in it.
    ///
    /// To look inside would be to lock it, which the caller may have done. So the type's name has
    /// to say that `value` is its whole content, and not one field of that.
    #[inline]
    pub(crate) fn is_lock_around(&self, value: &Self) -> bool {
        if value.address < self.address || value.end() > self.end() {
            return false;
        }
        match content_of_lock(self.type_name) {
            // What is unsized comes last.
            Some(content) if is_dyn(content) => self.end() - value.end() < self.align,
            Some(_) => self.content_type() == value.type_name,
            None => false,
        }
    }

    /// Returns the name of the type, or of what it holds if it is a lock.
    pub(crate) fn content_type(&self) -> &'static str {
        match content_of_lock(self.type_name) {
            Some(content) => argument_of("core::option::Option", content).unwrap_or(content),
            None => self.type_name,
        }
    }

    pub(crate) fn holds_trait_object(&self) -> bool {
        is_dyn(self.content_type())
    }

    fn end(&self) -> usize {
        self.address + self.size
    }
}

fn is_dyn(type_name: &str) -> bool {
    type_name.starts_with("dyn ")
}

/// Returns the name of `T`, given that of a `Mutex<T>` or `RwLock<T>`.
fn content_of_lock(type_name: &str) -> Option<&str> {
    let (path, _) = type_name.split_once('<')?;
    if !path.ends_with("Mutex") && !path.ends_with("RwLock") {
        return None;
    }
    let arguments = argument_of(path, type_name)?;
    // parking_lot's are `lock_api::Mutex<RawMutex, T>`.
    if path.starts_with("lock_api::") {
        return Some(arguments.split_once(", ")?.1);
    }
    Some(arguments)
}

/// Returns what stands in the angle brackets of `path<…>`.
fn argument_of<'a>(path: &str, type_name: &'a str) -> Option<&'a str> {
    let brackets = type_name.strip_prefix(path)?;
    brackets.strip_prefix('<')?.strip_suffix('>')
}

impl Receiver {
    #[inline]
    pub fn new<T: ?Sized>(this: &T, shared: Option<Place>) -> Self {
        Self {
            itself: Place::of(this),
            shared,
        }
    }

    /// Returns what stands for the `self` of a function, in the module or type of this name.
    #[inline]
    #[must_use]
    pub fn of_function(name: &'static str) -> Self {
        Self {
            itself: Place::of_functions(name),
            shared: None,
        }
    }

    /// Returns what tells this manager from others of its type.
    #[inline]
    pub(crate) fn identity(&self) -> &Place {
        self.shared.as_ref().unwrap_or(&self.itself)
    }
}
