//! A guard that closes its session when it is dropped, and the places in which one outlasts teardown's close.

use std::pin::pin;
use std::sync::{Mutex, mpsc};
use std::task::{Context, Waker};
use std::thread;
use std::time::Duration;

use session_test::prelude::*;

use crate::ways::{WORKS_FOR, Way, caller};

pub struct Guard {
    seats: Way,
    id: u32,
}

impl Guard {
    pub async fn open(seats: Way) -> Self {
        let id = seats.open(Duration::ZERO, true).await.unwrap();
        Self { seats, id }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // This gives a neighbour time to be given the id.
        thread::sleep(Duration::from_millis(10));
        let mut close = pin!(self.seats.close(self.id));
        while close
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
            .is_pending()
        {}
    }
}

#[session_fixture(Pool)]
pub fn pool() -> Mutex<Vec<Guard>> {
    Mutex::default()
}

/// The thread drops the guards that it is sent once teardown has closed all newer sessions.
pub fn thread_that_outlasts_the_closes(scope: &Scope) -> mpsc::Sender<Guard> {
    let (guards, inbox) = mpsc::channel::<Guard>();
    let (cue, cued) = mpsc::channel::<()>();
    let test = caller();
    let thread = thread::spawn(move || {
        WORKS_FOR.with(|works_for| works_for.set(test)).unwrap();
        let _ = cued.recv();
        drop(inbox);
    });
    scope.defer(async move {
        drop(cue);
        thread.join().unwrap();
    });
    guards
}
