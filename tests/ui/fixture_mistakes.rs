use session_test::SharedScope;
use session_test::prelude::*;

#[session_fixture(shared)]
fn nameless() {}

#[session_fixture(Misspelled, shared = "runs")]
fn misspelled() {}

#[session_fixture(NotShared, slots = 2)]
fn not_shared() {}

#[session_fixture(Opaque)]
fn opaque() -> impl Send {}

#[session_fixture(Borrowing)]
fn borrowing(_scope: &Scope) {}

#[session_fixture(PerTest)]
fn per_test() {}

#[session_fixture(PerProcess, shared)]
fn per_process(_short_lived: PerTest) {}

#[session_fixture(PerRun, shared = "run")]
fn per_run(_scope: SharedScope, _short_lived: PerProcess) {}

#[session_fixture(NoData, shared = "run")]
fn no_data() -> std::time::Instant {
    std::time::Instant::now()
}

fn main() {}
