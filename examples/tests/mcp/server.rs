//! An MCP server that counts tool calls in each session, and the client's side of its protocol.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use axum::http::{Method, Request, Response};
use http_body_util::BodyExt;
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::{
    SessionState, SessionStore, SessionStoreError,
};
use rmcp::transport::streamable_http_server::{
    SessionId, SessionManager, StreamableHttpServerConfig, StreamableHttpService,
};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use tokio::sync::Mutex;

const SESSION_HEADER: &str = "mcp-session-id";

#[derive(Default)]
struct Counter(AtomicU32);

impl ServerHandler for Counter {
    async fn call_tool(
        &self,
        _: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let count = self.0.fetch_add(1, Ordering::Relaxed) + 1;
        Ok(CallToolResult::success(vec![ContentBlock::text(count.to_string())]).into())
    }
}

/// Handshakes, from which one server restores a session that another began.
#[derive(Default)]
pub struct Handshakes(Mutex<HashMap<String, SessionState>>);

#[async_trait]
impl SessionStore for Handshakes {
    async fn load(&self, id: &str) -> Result<Option<SessionState>, SessionStoreError> {
        Ok(self.0.lock().await.get(id).cloned())
    }

    async fn store(&self, id: &str, state: &SessionState) -> Result<(), SessionStoreError> {
        self.0.lock().await.insert(id.to_owned(), state.clone());
        Ok(())
    }

    async fn delete(&self, id: &str) -> Result<(), SessionStoreError> {
        self.0.lock().await.remove(id);
        Ok(())
    }
}

pub struct Server<M>(StreamableHttpService<Counter, M>);

impl<M: SessionManager> Server<M> {
    pub fn new(manager: M) -> Self {
        Self::with_handshakes(manager, Arc::default())
    }

    pub fn with_handshakes(manager: M, handshakes: Arc<Handshakes>) -> Self {
        let mut config = StreamableHttpServerConfig::default();
        config.session_store = Some(handshakes);
        let counter = || Ok(Counter::default());
        Self(StreamableHttpService::new(counter, manager.into(), config))
    }

    /// Goes through the handshake, which begins a session.
    pub async fn connect(&self) -> Result<SessionId> {
        let params = json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": { "name": "example", "version": "1" },
        });
        let hello = json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params });
        let response = self.send(Method::POST, None, hello.to_string()).await?;
        let id = response.headers().get(SESSION_HEADER);
        let id = id.context("no session id")?.to_str()?;

        let ready = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
        self.send(Method::POST, Some(id), ready.to_string()).await?;
        Ok(id.into())
    }

    /// Calls the tool, which answers how often this session has called it.
    pub async fn count(&self, id: &str) -> Result<u32> {
        let params = json!({ "name": "count" });
        let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
        let response = self.send(Method::POST, Some(id), call.to_string()).await?;
        let events = response.body();
        let reply: Value = events
            .lines()
            .find_map(|line| serde_json::from_str(line.strip_prefix("data:")?).ok())
            .with_context(|| format!("no reply in {events:?}"))?;
        let count = reply["result"]["content"][0]["text"].as_str();
        Ok(count
            .with_context(|| format!("no count in {reply}"))?
            .parse()?)
    }

    pub async fn delete(&self, id: &str) -> Result<()> {
        self.send(Method::DELETE, Some(id), String::new()).await?;
        Ok(())
    }

    /// Any status but success is an error.
    async fn send(
        &self,
        method: Method,
        id: Option<&str>,
        body: String,
    ) -> Result<Response<String>> {
        let mut request = Request::builder()
            .method(method)
            .header("host", "localhost")
            .header("accept", "application/json, text/event-stream")
            .header("content-type", "application/json");
        if let Some(id) = id {
            request = request.header(SESSION_HEADER, id);
        }
        let (head, body) = self.0.handle(request.body(body)?).await.into_parts();
        ensure!(head.status.is_success(), head.status);
        let body = body.collect().await?.to_bytes();
        Ok(Response::from_parts(head, String::from_utf8(body.into())?))
    }
}
