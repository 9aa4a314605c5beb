//! A tracked manager that gives out its lowest free id, and logs each close that reaches it.

use std::collections::BTreeSet;
use std::sync::Mutex;

use session_test::prelude::*;
use session_test::track;
use session_test_tests::subject::log;

pub static SLOTS: Slots = Slots::new();

pub struct Slots(Mutex<BTreeSet<u32>>);

/// A result for which no stand-in can be made up.
pub struct Receipt;

#[track(id = u32, shared = &SLOTS, creates(open), creates(open_slowly), closes(close), closes(redeem))]
impl Slots {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeSet::new()))
    }

    pub fn open(&self) -> u32 {
        let mut open = self.0.lock().unwrap();
        (0..).find(|id| open.insert(*id)).unwrap()
    }

    pub fn open_slowly(&self, handshake: fn()) -> u32 {
        let mut open = self.0.lock().unwrap();
        let id = (0..).find(|id| open.insert(*id)).unwrap();
        drop(open);
        handshake();
        id
    }

    pub fn close(&self, id: u32) {
        self.0.lock().unwrap().remove(&id);
        log(format!("close {id}"));
    }

    pub fn redeem(&self, id: u32) -> Receipt {
        self.0.lock().unwrap().remove(&id);
        log(format!("redeem {id}"));
        Receipt
    }

    pub fn has(&self, id: u32) -> bool {
        self.0.lock().unwrap().contains(&id)
    }
}

#[session_proxy(manager = &'static Slots, id = u32)]
pub impl SlotsProxy {
    #[shared]
    fn start() -> &'static Slots {
        &SLOTS
    }

    #[closes]
    fn close(&self, id: u32);
}

pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

/// Keeps the value in a task that only the end of the runtime stops.
pub fn keep_in_a_task(value: impl Send + 'static) {
    tokio::spawn(async move {
        let _kept = value;
        std::future::pending::<()>().await;
    });
}
