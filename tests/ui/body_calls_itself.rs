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
    fn close(&self, id: u32);

    fn reset(&self) {
        self.reset()
    }
}

fn main() {}
