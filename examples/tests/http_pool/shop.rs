//! A shopping-cart service over HTTP, and a pooling client for it. Neither knows of the harness.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{ConnectInfo, Path, State};
use axum::routing::{get, post};
use reqwest::{Method, StatusCode};
use tokio::net::TcpListener;
use tokio::sync::Mutex;

#[derive(Default)]
struct Shop {
    carts: BTreeMap<String, Vec<String>>,
    opened: u64,
}

type Shared = State<Arc<Mutex<Shop>>>;

pub async fn serve(listener: TcpListener) -> io::Result<()> {
    let routes = Router::new()
        .route("/carts", post(open).get(list))
        .route("/carts/{id}", post(add).delete(close))
        .route("/peer", get(peer))
        .with_state(Arc::default());
    axum::serve(
        listener,
        routes.into_make_service_with_connect_info::<SocketAddr>(),
    )
    .await
}

async fn open(State(shop): Shared) -> String {
    let mut shop = shop.lock().await;
    shop.opened += 1;
    let id = format!("cart-{}", shop.opened);
    shop.carts.insert(id.clone(), Vec::new());
    id
}

async fn list(State(shop): Shared) -> String {
    shop.lock()
        .await
        .carts
        .keys()
        .map(|id| format!("{id}\n"))
        .collect()
}

async fn add(
    State(shop): Shared,
    Path(id): Path<String>,
    item: String,
) -> Result<String, StatusCode> {
    let mut shop = shop.lock().await;
    let items = shop.carts.get_mut(&id).ok_or(StatusCode::NOT_FOUND)?;
    items.push(item);
    Ok(items.join("\n"))
}

async fn close(State(shop): Shared, Path(id): Path<String>) -> StatusCode {
    match shop.lock().await.carts.remove(&id) {
        Some(_) => StatusCode::NO_CONTENT,
        None => StatusCode::NOT_FOUND,
    }
}

async fn peer(ConnectInfo(address): ConnectInfo<SocketAddr>) -> String {
    address.to_string()
}

/// Connects lazily. Each connection is a task on the runtime of the request that opened it.
pub struct Client {
    pool: reqwest::Client,
    server: SocketAddr,
}

impl Client {
    pub fn new(server: SocketAddr) -> reqwest::Result<Self> {
        let pool = reqwest::Client::builder().no_proxy().build()?;
        Ok(Self { pool, server })
    }

    pub async fn open(&self) -> reqwest::Result<String> {
        self.send(Method::POST, "carts", "").await
    }

    pub async fn ids(&self) -> reqwest::Result<Vec<String>> {
        self.send(Method::GET, "carts", "").await.map(lines)
    }

    /// Gives all that the cart then holds.
    pub async fn add(&self, id: &str, item: &str) -> reqwest::Result<Vec<String>> {
        let path = format!("carts/{id}");
        self.send(Method::POST, &path, item).await.map(lines)
    }

    pub async fn close(&self, id: &str) -> reqwest::Result<()> {
        let path = format!("carts/{id}");
        self.send(Method::DELETE, &path, "").await.map(drop)
    }

    /// The client's end of the connection that carried this request, as the server sees it.
    pub async fn connection(&self) -> reqwest::Result<String> {
        self.send(Method::GET, "peer", "").await
    }

    async fn send(&self, method: Method, path: &str, body: &str) -> reqwest::Result<String> {
        let url = format!("http://{}/{path}", self.server);
        let request = self.pool.request(method, url).body(body.to_owned());
        request.send().await?.error_for_status()?.text().await
    }
}

fn lines(text: String) -> Vec<String> {
    text.lines().map(str::to_owned).collect()
}
