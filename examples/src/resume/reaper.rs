use std::sync::Arc;

use tokio::sync::mpsc;

use super::Store;

/// A task that closes each session whose agent has exited.
#[derive(Debug)]
pub struct Reaper {
    exits: mpsc::UnboundedSender<String>,
}

impl Reaper {
    /// Starts the task on the current runtime. It ends when the reaper is dropped.
    pub fn start(store: Arc<Store>) -> Self {
        let (exits, mut exited) = mpsc::unbounded_channel::<String>();
        tokio::spawn(async move {
            while let Some(id) = exited.recv().await {
                // The user may have closed it first.
                let _ = store.close(&id).await;
            }
        });
        Self { exits }
    }

    /// Says that the session's agent has exited.
    pub fn report_exit(&self, id: &str) {
        let _ = self.exits.send(id.to_owned());
    }
}
