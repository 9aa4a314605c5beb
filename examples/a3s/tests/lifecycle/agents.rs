//! The proxy, and the store through which sessions move between agents.

use std::path::Path;
use std::sync::Arc;

use a3s_code_core::store::{FileSessionStore, SessionStore};
use a3s_code_core::{Agent, AgentSession, CodeConfig, Result, SessionOptions};
use session_test::prelude::*;
use session_test::{BoxError, Needs};

/// An agent demands a provider and a key, even if it never uses them.
pub fn config() -> CodeConfig {
    let acl = r#"
        default_model = "openai/unused"
        providers "openai" {
            api_key = "unused"
            base_url = "http://provider.invalid"
            models "unused" {
                name = "unused"
            }
        }
    "#;
    CodeConfig::from_acl(acl).expect("the configuration is valid")
}

#[session_proxy(manager = Agent, id = String)]
pub impl Agents {
    #[shared]
    async fn start() -> Result<Agent> {
        Agent::from_config(config()).await
    }

    #[creates(id = |session| session.id())]
    pub fn open(&self, project: &Path, options: SessionOptions) -> Result<AgentSession> {
        self.session(project.to_string_lossy(), Some(options))
    }

    #[creates(claims = id)]
    pub fn resume_session(&self, id: &str, options: SessionOptions) -> Result<AgentSession>;

    #[closes]
    pub async fn close_session(&self, id: &str) -> bool;

    #[lists]
    pub async fn list_sessions(&self) -> Vec<String>;

    #[shutdown]
    async fn stop(agent: &Agent) {
        agent.close().await;
    }
}

impl Agents {
    /// An agent besides the shared one, for this test alone.
    pub async fn private(scope: &Scope, config: CodeConfig) -> Result<Self> {
        Ok(Self::wrap(scope, Agent::from_config(config).await?))
    }
}

/// A store of JSON files in the test's directory, so that what is saved is really serialised.
#[derive(Clone)]
pub struct Store(pub Arc<dyn SessionStore>);

impl Store {
    pub fn options(&self) -> SessionOptions {
        SessionOptions::new().with_session_store(self.0.clone())
    }
}

impl Fixture for Store {
    async fn setup(scope: &Scope) -> std::result::Result<Self, BoxError> {
        let project = scope.fixture::<ProjectDir>().await?;
        Ok(Self(Arc::new(
            FileSessionStore::new(project.join("store")).await?,
        )))
    }

    fn needs(needs: &mut Needs) {
        needs.fixture::<ProjectDir>();
    }
}
