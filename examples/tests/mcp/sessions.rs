//! One `LocalSessionManager` for all tests. rmcp's service calls it, so the proxy stands in for it.

use std::sync::Arc;

use futures::Stream;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_server::session::local::{
    LocalSessionManager, LocalSessionManagerError,
};
use rmcp::transport::streamable_http_server::session::{EventStore, ServerSseMessage};
use rmcp::transport::streamable_http_server::{RestoreOutcome, SessionId, SessionManager};
use session_test::prelude::*;

#[session_proxy(manager = LocalSessionManager, id = SessionId)]
pub impl Sessions {
    #[shared]
    fn start() -> LocalSessionManager {
        LocalSessionManager::default()
    }

    #[lists]
    pub async fn ids(&self) -> Vec<SessionId> {
        all_ids(self).await
    }

    #[cleanup]
    async fn discard(&self, id: &SessionId) -> Result<(), LocalSessionManagerError> {
        self.close_session(id).await
    }

    #[audit]
    async fn audit(manager: &LocalSessionManager) -> Vec<SessionId> {
        all_ids(manager).await
    }
}

async fn all_ids(manager: &LocalSessionManager) -> Vec<SessionId> {
    manager.sessions.read().await.keys().cloned().collect()
}

#[session_proxy]
impl SessionManager for Sessions {
    type Error;
    type Transport;

    #[creates(id = |(id, _)| id)]
    async fn create_session(&self) -> Result<(SessionId, Self::Transport), Self::Error>;

    #[creates(id = |outcome| matches!(outcome, RestoreOutcome::Restored(_)).then_some(id))]
    async fn restore_session(
        &self,
        id: SessionId,
    ) -> Result<RestoreOutcome<Self::Transport>, Self::Error>;

    #[closes]
    async fn close_session(&self, id: &SessionId) -> Result<(), Self::Error>;

    #[exists]
    async fn has_session(&self, id: &SessionId) -> Result<bool, Self::Error>;

    async fn initialize_session(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> Result<ServerJsonRpcMessage, Self::Error>;

    async fn accept_message(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> Result<(), Self::Error>;

    async fn create_stream(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, Self::Error>;

    async fn create_standalone_stream(
        &self,
        id: &SessionId,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, Self::Error>;

    async fn resume(
        &self,
        id: &SessionId,
        last_event_id: String,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, Self::Error>;

    fn event_store(&self) -> Option<Arc<dyn EventStore>>;
}
