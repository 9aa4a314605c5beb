use session_test::track;

struct Manager;

#[track(id = u32, closes(consume), closes(close), suspends(close), uses(touch))]
impl Manager {
    fn consume(self, _id: u32) {}

    fn close(&self, _id: u32) {}

    fn touch(&self) {}
}

fn main() {
    Manager.touch();
    Manager.close(0);
    Manager.consume(0);
}
