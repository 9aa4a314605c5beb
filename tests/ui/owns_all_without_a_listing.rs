use session_test::prelude::*;

#[session_proxy(manager = (), id = u32)]
impl Unlisted {
    #[per_test(owns_all)]
    fn start() {}

    #[closes]
    fn close(&self, _id: u32) {}
}

#[session_proxy(manager = (), id = u32)]
impl Paged {
    #[per_test(owns_all)]
    fn start() {}

    #[closes]
    fn close(&self, _id: u32) {}

    #[lists]
    fn page(&self, number: u32) -> Vec<u32> {
        vec![number]
    }
}

fn main() {}
