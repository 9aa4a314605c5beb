use std::pin::Pin;

use session_test::prelude::*;

type Later<'a> = Pin<Box<dyn Future<Output = ()> + Send + 'a>>;

#[session_proxy(manager = (), id = u32)]
impl Sessions {
    #[shared]
    fn start() {}

    #[closes]
    fn close(&self, _id: u32) -> Later<'_> {
        Box::pin(async {})
    }

    #[shutdown]
    fn stop(_: &()) -> Result<Later<'static>, String> {
        Ok(Box::pin(async {}))
    }
}

fn main() {}
