use session_test::track;

struct Manager;

#[track(id = u32, creates(open, shield), closes(verify = true))]
impl Manager {
    fn open(&self) -> u32 {
        0
    }

    fn close(&self, _id: u32) {}
}

fn main() {
    // The methods are still there.
    Manager.close(Manager.open());
}
