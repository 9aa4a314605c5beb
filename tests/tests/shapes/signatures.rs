//! Signatures, patterns and surroundings that an expansion must not trip over.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{LazyLock, LockResult, Mutex, MutexGuard};

use session_test::prelude::*;

use crate::registry::{Fallible, Registry};

#[session_proxy(manager = Mutex<HashMap<u32, String>>, id = u32)]
impl Table {
    #[per_test]
    fn start(scope: Scope, _clock: Clock) -> Mutex<HashMap<u32, String>> {
        Mutex::new(HashMap::from([(0, scope.test_name().to_owned())]))
    }

    #[creates(claims = key)]
    fn insert(&self, key: u32, mut value: String, _: bool) {
        value.push('!');
        let _ = self.lock().unwrap().insert(key, value);
    }

    #[closes]
    fn take(&self, key: u32) -> Option<String> {
        self.lock().unwrap().remove(&key)
    }

    fn lock(&self) -> LockResult<MutexGuard<'_, HashMap<u32, String>>>;

    fn with<T, E>(&self, work: impl FnOnce(usize) -> Result<T, E>) -> Result<T, E> {
        let length = self.lock().unwrap().len();
        work(length)
    }

    fn keys(&self) -> impl Iterator<Item = u32> + use<> {
        Proxy::owned(self).into_iter()
    }

    async fn echo<'a>(&self, call: &'a str, [output, handle]: [u8; 2]) -> Cow<'a, str> {
        Cow::Borrowed(&call[usize::from(output)..usize::from(handle)])
    }

    async fn into_count(self) -> usize {
        Proxy::owned(&self).len()
    }

    #[cfg(any())]
    #[exists]
    fn absent(&self, key: Undefined) -> bool;

    fn answer() -> u8 {
        42
    }
}

#[session_test]
async fn methods_keep_their_signatures(table: Table) {
    table.insert(1, "one".into(), true);
    table.insert(2, "two".into(), true);
    assert_eq!(table.take(2).as_deref(), Some("two!"));
    assert_eq!(table.with(Ok::<_, &str>), Ok(2));
    assert_eq!(table.keys().collect::<Vec<_>>(), [1]);
    assert_eq!(table.echo("hello", [1, 3]).await, "el");
    assert_eq!((table.into_count().await, Table::answer()), (1, 42));
}

static GLOBAL: LazyLock<Registry> = LazyLock::new(Registry::default);

macro_rules! suite {
    (
        $name:ident, $manager:ty, $output:ty, $open:ident,
        $test:ident($parameter:ident) $body:block
    ) => {
        #[session_proxy(manager = $manager, id = String)]
        pub impl $name {
            #[shared]
            fn start() -> $manager {
                &GLOBAL
            }

            #[creates]
            async fn $open(&self, name: &str) -> $output;

            #[closes]
            fn remove(&self, name: &str);
        }

        #[session_test]
        async fn $test($parameter: $name) $body
    };
}

mod common {
    use super::{Fallible, GLOBAL, Proxy, Registry, session_proxy, session_test};

    suite!(
        Global, &'static Registry, Fallible<String>, add_async,
        works_inside_macro_rules(global) {
            assert_eq!(Proxy::owned(&global), [""; 0]);
            assert_eq!([global.add_async("macro").await.unwrap()], *Proxy::owned(&global));
        }
    );
}

#[session_proxy]
impl common::Global {
    #[exists]
    fn has(&self, name: &str) -> bool;
}

#[session_test]
async fn a_method_from_another_module_is_the_proxys_own(global: common::Global) {
    assert_eq!(
        [global.add_async("module").await.unwrap()],
        *Proxy::owned(&global)
    );
    assert!(format!("{global:?}").contains("Global"));
}

#[no_implicit_prelude]
mod without_a_prelude {
    #[::session_test::session_proxy(
        manager = crate::registry::Registry,
        id = ::std::string::String
    )]
    impl Bare {
        #[shared(slots = 2)]
        fn start() -> crate::registry::Registry {
            <crate::registry::Registry as ::std::default::Default>::default()
        }

        #[creates(shield)]
        async fn add_async(&self, name: &str) -> crate::registry::Fallible<::std::string::String>;

        #[closes]
        fn remove(&self, name: &str);

        #[lists]
        fn all(&self) -> ::std::vec::Vec<::std::string::String>;

        #[audit]
        fn all(registry: &crate::registry::Registry) -> ::std::vec::Vec<::std::string::String>;
    }

    #[::session_test::test(timeout = "1 min", lock = "session-test-shapes")]
    async fn works(bare: Bare) -> crate::registry::Fallible<()> {
        ::std::assert_eq!([bare.add_async("bare").await?], *bare.all());
        ::std::result::Result::Ok(())
    }
}
