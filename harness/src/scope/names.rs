//! Names that no other test has, and the way back from such a name to its test.
//!
//! A name is the user's prefix, the run's mark, a number and [`END`]. The mark finds it in any text.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;

use super::handle::Scope;
use crate::util::digest;

/// Ends the number. Otherwise name 1 would start name 12, and so would name 1 with a 2 appended.
const END: char = 'x';

static MARK: LazyLock<String> = LazyLock::new(|| format!("_{}_", digest::random_name(12)));
static NAMES: Mutex<Names> = Mutex::new(Names {
    next_number: 0,
    holders: Vec::new(),
});
/// Whether `NAMES` has a holder. It spares a caller the lock, and the making of a text.
static HAS_HOLDERS: AtomicBool = AtomicBool::new(false);

struct Names {
    next_number: u64,
    holders: Vec<Holder>,
}

/// A running test that has names.
struct Holder {
    scope: Scope,
    /// In ascending order.
    numbers: Vec<u64>,
}

impl Scope {
    /// A name that starts with `prefix` and that no other test or run has, for a table, queue or
    /// bucket. Only `_`, digits and lower-case letters are added, so it is a valid SQL identifier if
    /// the prefix is. No such name starts another.
    ///
    /// [`for_name`](Self::for_name) leads back from the name to this test.
    #[must_use]
    pub fn unique(&self, prefix: impl AsRef<str>) -> String {
        format!("{}{}{}{END}", prefix.as_ref(), *MARK, self.take_number())
    }

    /// The running test whose [`unique`](Self::unique) name occurs in `text`. If there are several,
    /// it is the one whose name comes first.
    ///
    /// With [`bind`](Self::bind), this carries a test into a server that all tests share.
    ///
    /// ```test_harness
    /// use session_test::prelude::*;
    ///
    /// #[session_test]
    /// async fn is_found_by_a_header(scope: Scope) {
    ///     let header = format!("x-test: {}", scope.unique("client"));
    ///     let found = Scope::for_name(header).unwrap();
    ///     assert_eq!(found.test_name(), scope.test_name());
    /// }
    /// ```
    #[must_use]
    pub fn for_name(text: impl AsRef<str>) -> Option<Self> {
        find_holder(text.as_ref())
    }

    /// Whether any running test has a name.
    #[inline]
    pub(crate) fn are_names_in_use() -> bool {
        HAS_HOLDERS.load(Ordering::Acquire)
    }

    fn take_number(&self) -> u64 {
        let mut names = NAMES.lock();
        let number = names.next_number;
        names.next_number += 1;
        if let Some(holder) = names.holders.iter_mut().find(|holder| holder.is(self)) {
            holder.numbers.push(number);
            return number;
        }
        names.holders.push(Holder {
            scope: Self {
                parts: Arc::clone(&self.parts),
                serves_other_tests: true,
            },
            numbers: vec![number],
        });
        HAS_HOLDERS.store(true, Ordering::Release);
        drop(names);

        let scope = self.clone();
        self.parts.cleanups.add_finalizer(move |_report| {
            let holders = &mut NAMES.lock().holders;
            holders.retain(|holder| !holder.is(&scope));
            HAS_HOLDERS.store(!holders.is_empty(), Ordering::Release);
            None
        });
        number
    }
}

impl Holder {
    fn is(&self, scope: &Scope) -> bool {
        Arc::ptr_eq(&self.scope.parts, &scope.parts)
    }
}

fn find_holder(text: &str) -> Option<Scope> {
    for after_mark in text.split(MARK.as_str()).skip(1) {
        let Some((digits, _)) = after_mark.split_once(END) else {
            continue;
        };
        let Ok(number) = digits.parse() else { continue };
        for holder in &NAMES.lock().holders {
            if holder.numbers.binary_search(&number).is_ok() {
                return Some(holder.scope.clone());
            }
        }
    }
    None
}
