//! A test's client, of its own server or of the shared one.

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use session_test::prelude::*;
use session_test_examples::gateway::SessionId;
use tokio::net::TcpStream;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async};

use crate::{Sessions, SharedServer, TEST_HEADER, routes, serve};

#[derive(Clone, Copy, Debug)]
pub enum Server {
    Own,
    Shared,
}

pub struct Client {
    http: reqwest::Client,
    address: SocketAddr,
    name_of_test: String,
}

impl Client {
    pub async fn of(server: Server, scope: &Scope) -> Result<Self> {
        let address = match server {
            Server::Own => serve(routes(), &*scope.fixture::<Sessions>().await?).await?,
            Server::Shared => *scope.fixture::<SharedServer>().await?,
        };
        Ok(Self {
            http: reqwest::Client::builder().no_proxy().build()?,
            address,
            name_of_test: scope.unique("client"),
        })
    }

    /// Returns the body of the answer. If the status is no success, the error has that body.
    pub async fn post(&self, path: &str) -> Result<String> {
        let request = self.http.post(format!("http://{}{path}", self.address));
        let response = request
            .header(TEST_HEADER, &self.name_of_test)
            .send()
            .await?;
        let status = response.status();
        let body = response.text().await?;
        ensure!(status.is_success(), "{body}");
        Ok(body)
    }

    /// Posts to a route that answers with a token.
    pub async fn open(&self, path: &str) -> Result<SessionId> {
        Ok(SessionId(self.post(path).await?.parse()?))
    }

    pub async fn chat(&self, user: &str) -> Result<WebSocketStream<MaybeTlsStream<TcpStream>>> {
        let (socket, _) = connect_async(format!("ws://{}/chat/{user}", self.address)).await?;
        Ok(socket)
    }
}
