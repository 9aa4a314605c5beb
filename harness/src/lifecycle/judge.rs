//! Compares what has come of two calls at once with their serial orders.

use super::pair::{Action, Ending, Outcome, Reply};
use super::serial::Model;
use super::subject::{Identifier, Manager};
use super::trial::Trial;

/// What is wrong with a pair that was made at once.
pub(super) struct Suspicion {
    pub outcome: Outcome,
    /// Set if a serial order explains the outcome itself.
    pub broken_law: Option<String>,
}

/// Also looks whether the laws hold afterwards.
pub(super) async fn judge<M: Manager, Id: Identifier>(
    trial: &mut Trial<'_, M, Id>,
    model: &Model,
    replies: &[Reply<Id>; 2],
) -> Option<Suspicion> {
    let actions = &model.pair.actions;
    trial.note(actions, replies);
    let outcome = settled_outcome(trial, model, replies).await;

    // No serial run can stop the manager's task between the return of a close and the freeing of its slot.
    let has_met_a_closing_session = trial.bench.traits.closes_in_a_task
        && matches!(actions, [Action::Close(_), Action::Create(_)])
        && outcome.endings == [Ending::Succeeded, Ending::Failed];
    if !model.explains(&outcome) && !has_met_a_closing_session {
        return Some(Suspicion {
            outcome,
            broken_law: None,
        });
    }
    // That call has been dropped, which is left to the check of cancellation.
    if outcome.has(Ending::is_unfinished) {
        return None;
    }
    let law = trial.check_laws(actions).await.err()?;
    Some(Suspicion {
        outcome,
        broken_law: Some(law),
    })
}

/// A state that no serial order gives is watched, unless the calls' endings have decided the matter.
async fn settled_outcome<M: Manager, Id: Identifier>(
    trial: &Trial<'_, M, Id>,
    model: &Model,
    replies: &[Reply<Id>; 2],
) -> Outcome {
    let mut outcome = trial.outcome(replies).await;
    if !model.has_endings(&outcome.endings) {
        trial.rest().await;
        return trial.outcome(replies).await;
    }
    let mut patience = trial.bench.patience();
    while !model.explains(&outcome) && patience.wait(trial.bench.watch).await {
        outcome = trial.outcome(replies).await;
    }
    outcome
}
