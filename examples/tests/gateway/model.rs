//! The manager against a model, with proptest.
//!
//! All cases run in one test, on the manager that other tests use meanwhile. Each case must start
//! clean, or a failure would shrink to a case that fails only on what earlier ones left.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};
use session_test::prelude::*;
use session_test_examples::gateway::{MOST_PER_USER, SessionId};

use crate::Sessions;

#[derive(Clone, Debug)]
enum Step {
    LogIn,
    LogOut(Index),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![3 => Just(Step::LogIn), 1 => any::<Index>().prop_map(Step::LogOut)];
    prop::collection::vec(step, 0..20)
}

/// Checks one case against a model in which the user may have `limit` sessions.
fn check(
    sessions: &Sessions,
    user: &str,
    limit: usize,
    steps: &[Step],
) -> Result<(), TestCaseError> {
    let mut model: Vec<SessionId> = Vec::new();
    for step in steps {
        match step {
            Step::LogIn => {
                let created = sessions.create(Some(user));
                prop_assert_eq!(created.is_ok(), model.len() < limit);
                model.extend(created);
            }
            Step::LogOut(_) if model.is_empty() => {}
            Step::LogOut(which) => sessions.close(model.remove(which.index(model.len())))?,
        }
        let listed: Vec<_> = sessions.list().iter().map(|session| session.id).collect();
        prop_assert_eq!(&listed, &model);
    }
    Ok(())
}

/// Closes what earlier cases of this test have left, and nothing of another test.
fn close_all(sessions: &Sessions, scope: &Scope) {
    for id in scope.sessions::<SessionId>() {
        sessions.close(id).unwrap();
    }
}

/// Returns the smallest case that fails, if any does.
fn minimal_failure(case: impl Fn(&[Step]) -> Result<(), TestCaseError>) -> Option<Vec<Step>> {
    let mut runner = TestRunner::new(Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    });
    match runner.run(&steps(), |steps| case(&steps)) {
        Ok(()) => None,
        Err(TestError::Fail(_, steps)) => Some(steps),
        Err(aborted) => panic!("{aborted}"),
    }
}

#[session_test]
fn the_manager_agrees_with_its_model(sessions: Sessions, scope: Scope) {
    let user = scope.unique("ada");
    let failure = minimal_failure(|steps| {
        // First, as a case that fails does not reach its end.
        close_all(&sessions, &scope);
        check(&sessions, &user, MOST_PER_USER, steps)
    });
    assert!(failure.is_none(), "{failure:?}");
}

#[session_test]
fn a_wrong_limit_shrinks_to_the_logins_that_show_it(sessions: Sessions, scope: Scope) {
    let user = scope.unique("ada");
    let failure = minimal_failure(|steps| {
        close_all(&sessions, &scope);
        check(&sessions, &user, MOST_PER_USER + 1, steps)
    });
    let steps = failure.unwrap();
    assert!(
        steps.iter().all(|step| matches!(step, Step::LogIn)),
        "{steps:?}"
    );
    assert_eq!(steps.len(), MOST_PER_USER + 1);
}

#[session_test]
fn without_the_cleanup_it_shrinks_to_a_case_that_is_fine(sessions: Sessions, scope: Scope) {
    let user = scope.unique("ada");
    let case = |steps: &[Step]| check(&sessions, &user, MOST_PER_USER + 1, steps);
    let misleading = minimal_failure(case).unwrap();
    close_all(&sessions, &scope);
    case(&misleading).unwrap();
}
