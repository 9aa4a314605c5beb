//! A tracked session is journalled, so the next run closes what a killed one left.

use session_test::prelude::*;
use session_test::track;
use session_test_tests::subject::pause;
use session_test_tests::{Sandbox, assert_has};

use crate::slot_files::Manager;

static SERVER: Server = Server(Manager);

struct Server(Manager);

#[track(id = u32, creates(open), closes(close), lists(ids))]
impl Server {
    fn open(&self) -> u32 {
        self.0.open()
    }

    /// It consults its own listing, which must show a dead run's session.
    fn close(&self, id: u32) {
        if self.ids().contains(&id) {
            self.0.close(id);
        }
    }

    fn ids(&self) -> Vec<u32> {
        self.0.ids()
    }
}

#[session_proxy(manager = &'static Server, id = u32)]
impl Remote {
    #[shared(external = "the server")]
    fn start() -> &'static Server {
        Manager::start();
        &SERVER
    }

    #[closes]
    fn close(&self, id: u32);
}

#[session_test]
#[ignore = "a subject"]
async fn is_killed(_remote: Remote) {
    let ids = [SERVER.open(), SERVER.open(), SERVER.open()];
    SERVER.close(ids[0]);
    std::thread::spawn(move || SERVER.close(ids[1]))
        .join()
        .unwrap();
    pause("opened").await;
}

#[session_test]
#[ignore = "a subject"]
fn follows(_remote: Remote) {}

#[test]
fn the_next_run_closes_what_handlers_left() {
    let sandbox = Sandbox::new();
    let run = sandbox.start(&["external::is_killed"]);
    run.wait_for("opened");
    run.end_by(libc::SIGKILL).left(&["2"]);

    let next = sandbox.run(&["external::follows"]);
    assert_has(
        &next.passed().left(&[]).stderr,
        "closed 1 session of Remote",
    );
}
