//! Names that no other test has, and the way back from such a name to its test.
//!
//! A name is the user's prefix, the run's mark, the test's number, `_`, a serial number and [`END`].
//! The mark finds it in any text.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use super::handle::Scope;
use crate::process::running;
use crate::util::digest;
use crate::util::test::TestId;

/// Ends the number. Otherwise name 1 would start name 12, and so would name 1 with a 2 appended.
const END: char = 'x';

static MARK: LazyLock<String> = LazyLock::new(|| format!("_{}_", digest::random_name(12)));
static NEXT_SERIAL: AtomicU64 = AtomicU64::new(0);

impl Scope {
    /// A name that starts with `prefix` and that no other test or run has, for a table, queue or
    /// bucket. Only `_`, digits and lower-case letters are added, so it is a valid SQL identifier if
    /// the prefix is. No such name starts another.
    ///
    /// [`for_name`](Self::for_name) leads back from the name to this test.
    #[must_use]
    pub fn unique(&self, prefix: impl AsRef<str>) -> String {
        let test = self.parts.config.test.id.number();
        let serial = NEXT_SERIAL.fetch_add(1, Ordering::Relaxed);
        format!("{}{}{test}_{serial}{END}", prefix.as_ref(), *MARK)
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
        let scope = tests_named_in(text.as_ref()).find_map(running::scope_of)?;
        Self::of_listed(scope)
    }

    /// Whether any test has taken a name. If none has, a caller need not make the text to look in.
    #[inline]
    pub(crate) fn are_names_in_use() -> bool {
        NEXT_SERIAL.load(Ordering::Relaxed) > 0
    }
}

/// Returns the test of each name in `text`, in their order.
pub(crate) fn tests_named_in(text: &str) -> impl Iterator<Item = TestId> {
    text.split(MARK.as_str()).skip(1).filter_map(|after_mark| {
        let (numbers, _) = after_mark.split_once(END)?;
        let (test, serial) = numbers.split_once('_')?;
        serial.parse::<u64>().ok()?;
        Some(TestId::from_number(test.parse().ok()?))
    })
}
