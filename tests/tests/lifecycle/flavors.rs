//! One subject, as a test of each kind that the harness runs differently.

pub const EVERY: &[&str] = &["current_thread", "multi_thread", "paused", "shared", "sync"];

/// Turns each function into a module of that name, with one subject for [`EVERY`] flavor.
macro_rules! subjects {
    ($(
        #[session_test $(($($option:tt)*))?]
        $(#[$attribute:meta])*
        async fn $name:ident($($parameters:tt)*) $(-> $output:ty)? $body:block
    )*) => {$(
        async fn $name($($parameters)*) $(-> $output)? $body

        subjects!(@flavors $name [$($($option)*)?] [$(#[$attribute])*] [$($parameters)*] [$($output)?]);
    )*};
    (@flavors $name:ident $options:tt $attributes:tt $parameters:tt $output:tt) => {
        mod $name {
            #[allow(unused_imports, reason = "not every subject takes a fixture")]
            use super::*;

            subjects!(@one $name current_thread [] $options $attributes $parameters $output async);
            subjects!(@one $name multi_thread [flavor = "multi_thread",] $options $attributes $parameters $output async);
            subjects!(@one $name paused [start_paused = true,] $options $attributes $parameters $output async);
            subjects!(@one $name shared [flavor = "shared",] $options $attributes $parameters $output async);
            subjects!(@one $name sync [] $options $attributes $parameters $output);
        }
    };
    (
        @one $name:ident $flavor:ident [$($runtime:tt)*] [$($option:tt)*] [$($attribute:tt)*]
        [$($parameter:ident: $fixture:ty),*] [$($output:ty)?] $($async:ident)?
    ) => {
        #[session_test::session_test($($runtime)* $($option)*)]
        #[ignore = "a subject"]
        $($attribute)*
        $($async)? fn $flavor($($parameter: $fixture),*) $(-> $output)? {
            subjects!(@finish super::$name($($parameter),*), $($async)?)
        }
    };
    (@finish $future:expr, async) => { $future.await };
    (@finish $future:expr,) => { tokio::runtime::Handle::current().block_on($future) };
}
