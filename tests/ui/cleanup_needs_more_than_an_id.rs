use session_test::prelude::*;

#[derive(Default)]
struct Manager;

impl Manager {
    fn close(&self, _: u32) {}
}

#[session_proxy(manager = Manager, id = u32)]
impl Sessions {
    #[shared]
    fn default() -> Manager;

    #[closes]
    fn kill(&self, _id: u32, _signal: i32) {}
}

fn main() {}
