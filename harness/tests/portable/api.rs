//! What the public types promise beside their methods.

use std::fmt::Debug;
use std::io::{self, ErrorKind};
use std::process::Command;

use session_test::{BoxError, ChildBuilder, Env, Error, Signal, prelude::*};

const fn can_be_shared<T: Send + Sync + Unpin + Debug>() {}

const _: () = {
    can_be_shared::<ChildBuilder>();
    can_be_shared::<Env>();
    can_be_shared::<Error>();
    can_be_shared::<Signal>();
};

#[cfg(feature = "tracing")]
const _: () = {
    can_be_shared::<session_test::Logs>();
    can_be_shared::<session_test::LogRecord>();
    can_be_shared::<session_test::Wait<session_test::condition::Logged>>();
};

fn kind_of_cause(error: &Error) -> Option<ErrorKind> {
    Some(error.downcast_cause::<io::Error>()?.kind())
}

#[session_test]
fn a_failed_spawn_has_the_systems_error_as_its_cause(scope: Scope, project: ProjectDir) {
    let missing = Command::new(project.join("missing"));
    let error = scope.spawn_child(missing).unwrap_err();
    assert_eq!(kind_of_cause(&error), Some(ErrorKind::NotFound));
}

#[derive(Clone, Debug)]
struct Unreachable;

impl Fixture for Unreachable {
    async fn setup(_: &Scope) -> Result<Self, BoxError> {
        Err(io::Error::new(ErrorKind::ConnectionRefused, "no server").into())
    }
}

#[session_test]
async fn a_failed_set_up_has_the_fixtures_error_as_its_cause(scope: Scope) {
    let error = scope.fixture::<Unreachable>().await.unwrap_err();
    assert_eq!(kind_of_cause(&error), Some(ErrorKind::ConnectionRefused));
    assert_eq!(
        format!("{:#}", anyhow::Error::from(error)),
        "the fixture Unreachable could not be set up: no server"
    );
}
