use session_test::prelude::*;

#[session_proxy(manager = Vec<T>, id = u32)]
impl<T> Sessions<T> {
    #[shared]
    fn start() -> Vec<T> {
        Vec::new()
    }
}

fn main() {}
