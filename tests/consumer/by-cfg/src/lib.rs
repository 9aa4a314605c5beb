//! A manager in a static, whose unit tests own what its handler creates.

use std::sync::atomic::{AtomicU32, Ordering};

static TICKETS: Tickets = Tickets {
    next: AtomicU32::new(0),
};

struct Tickets {
    next: AtomicU32,
}

#[cfg_attr(test, session_test::track(id = u32, creates(issue)))]
impl Tickets {
    async fn issue(&self, count: &u32) -> u32 {
        std::future::ready(()).await;
        self.next.fetch_add(*count, Ordering::Relaxed)
    }
}

/// A handler, which returns no id.
pub async fn book() {
    TICKETS.issue(&1).await;
}

#[cfg(test)]
mod tests {
    use session_test::prelude::*;

    use super::{TICKETS, Tickets, book};

    #[session_proxy(manager = &'static Tickets, id = u32)]
    impl Bookings {
        #[shared]
        fn start() -> &'static Tickets {
            &TICKETS
        }

        #[cleanup]
        fn forget(&self, _id: &u32) {}
    }

    #[session_test]
    async fn owns_what_the_handler_creates(bookings: Bookings) {
        book().await;
        assert_eq!(Proxy::owned(&bookings).len(), 1);
    }
}
