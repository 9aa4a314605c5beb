use session_test::prelude::*;

#[session_proxy(manager = (), id = u32)]
impl Sessions {
    #[shared]
    fn start() {}

    #[closes(verify)]
    fn close(&self, _id: u32) {}
}

fn main() {}
