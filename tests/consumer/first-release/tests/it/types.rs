//! The traits that each public type had, auto traits included. The compiler does the checking.

use std::cell::Cell;
use std::ffi::OsStr;
use std::fmt::{Debug, Display};
use std::future::Ready;
use std::hash::Hash;
use std::marker::PhantomPinned;
use std::ops::Deref;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use serde_json::Value;
use session_test::condition::{
    Answer, Condition, Containing, Content, Entries, Exists, FromChild, Json, Matching, Reached,
    Removed, Until, UntilAsync,
};
use session_test::{
    BoxError, Child, Clock, Error, Event, EventKind, Exclusive, Fixture, Gate, Injection, Needs,
    Outcome, Pass, ProjectDir, Proxy, Scope, SharedScope, Task, Thread, Wait, WaitError,
};
use tokio::task::JoinError;

use crate::proxies::Sessions;
use crate::store::Store;

/// Compiles only if each of the types has all of the bounds.
macro_rules! implements {
    ([$($type:ty),+ $(,)?]: $($bounds:tt)+) => {
        const _: () = {
            const fn check<T: $($bounds)+>() {}
            $(check::<$type>();)+
        };
    };
}

implements!([Child, Clock, Gate, ProjectDir, Scope, SharedScope]: Clone + Debug + Send + Sync + Unpin);
implements!([Clock, ProjectDir, Scope]: Fixture);
#[cfg(feature = "interpose")]
implements!([session_test::Env]: Fixture + Clone + Debug + Send + Sync + Unpin);
implements!([ProjectDir]: Deref<Target = Path> + AsRef<Path> + AsRef<OsStr>);
implements!([Needs]: Debug + Default + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe);
implements!([Injection, Pass]: Debug + Send + Sync + Unpin);
implements!([Pass]: Future<Output = ()>);

// A handle is `Sync` and `Unpin` even if its result is not.
implements!([Task<Cell<u8>>, Thread<Cell<u8>>, Task<PhantomPinned>, Thread<PhantomPinned>]: Debug + Send + Sync + Unpin);
implements!([Task<u8>]: Future<Output = Result<u8, JoinError>>);

implements!([Error, WaitError]: std::error::Error + Clone + Debug + Display);
implements!([Error, WaitError]: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe);
const _: fn(BoxError) -> Box<dyn std::error::Error + Send + Sync> = |error| error;
implements!([(), Result<u8, String>]: Outcome);

implements!([Event<String>, EventKind]: Clone + Debug + Eq);
implements!([Event<String>, EventKind]: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe);
implements!([EventKind]: Copy + Hash);

implements!([Sessions, Exclusive<Sessions>]: Proxy<Manager = Store, Id = String> + Fixture);
implements!([Sessions, Exclusive<Sessions>]: Clone + Debug + Send + Sync + Unpin);
implements!([Sessions]: Deref<Target = Store>);
implements!([Exclusive<Sessions>]: Deref<Target = Sessions>);
implements!([Exclusive<u8>]: UnwindSafe + RefUnwindSafe);

type MatchingBytes = Matching<fn(&[u8]) -> bool>;
type MatchingJson = Json<u8, fn(&u8) -> bool>;
type MatchingEntries = Entries<fn(&Path) -> bool>;
type UntilTrue = Until<fn() -> bool>;
type UntilSome = UntilAsync<fn() -> Ready<Option<u8>>, Ready<Option<u8>>>;

implements!([bool]: Answer<Output = ()>);
implements!([Option<u8>]: Answer<Output = u8>);
implements!([Containing, MatchingBytes, Json, MatchingJson, UntilTrue, UntilSome]: Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe);
implements!([Exists, Removed, Reached, Entries, MatchingEntries, Content<Containing>, Content<MatchingBytes>, Content<Json>]: Condition + Debug + Send + Sync + Unpin);
implements!([UntilTrue, UntilSome, FromChild<()>, FromChild<String>, FromChild<ExitStatus>]: Condition + Debug + Send + Unpin);

/// Compiles only if a wait for the condition is a future of the output.
macro_rules! gives {
    ($condition:ty => $output:ty) => {
        implements!([Wait<$condition>]: Future<Output = Result<$output, WaitError>> + Debug + Send + Unpin);
        implements!([$condition]: Condition<Output = $output>);
    };
}

gives!(Exists => ());
gives!(Removed => ());
gives!(Reached => ());
gives!(Entries => Vec<PathBuf>);
gives!(Content<Containing> => String);
gives!(Content<MatchingBytes> => Vec<u8>);
gives!(Content<Json> => Value);
gives!(Content<MatchingJson> => u8);
gives!(UntilTrue => ());
gives!(UntilSome => u8);
gives!(FromChild<()> => ());
gives!(FromChild<String> => String);
gives!(FromChild<ExitStatus> => ExitStatus);
implements!([Wait<Exists>, Wait<Removed>, Wait<Reached>, Wait<Entries>, Wait<Content<Json>>, Wait<UntilTrue>, Wait<UntilSome>]: Sync);
implements!([Wait<PhantomPinned>]: Unpin);

/// What generic code may assume of any proxy.
const fn any_proxy<P: Proxy>() {
    const fn is_id<T: Clone + Eq + Hash + Debug + Send + Sync + 'static>() {}
    const fn is_shareable<T: Fixture + Clone + Send + Sync + 'static>() {}
    is_id::<P::Id>();
    is_shareable::<P>();
}
const _: () = any_proxy::<Sessions>();

/// Every name of the prelude. It must not gain `test`, which would hide the built-in attribute.
mod prelude {
    #[expect(unused_imports, reason = "only the names are checked")]
    use session_test::prelude::{
        Clock, Exclusive, Fixture, ProjectDir, Proxy, Scope, inject, session_proxy, session_test,
        wait_for_entries, wait_for_file, wait_for_json, wait_for_removal, wait_until,
        wait_until_async,
    };
}

/// Every function and macro of the crate's root.
mod root {
    #[expect(unused_imports, reason = "only the names are checked")]
    use session_test::{
        inject, now, session_proxy, session_test, test, wait_for_entries, wait_for_file,
        wait_for_json, wait_for_removal, wait_until, wait_until_async,
    };
}
