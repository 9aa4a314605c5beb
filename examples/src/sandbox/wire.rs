//! The protocol. A connection carries one [`Request`] and one `Result<_, Refusal>`, each as a line
//! of JSON.

use std::io;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

const MAX_LINE: u64 = 1 << 20;

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Request {
    Create,
    /// The connection stays open after the answer, for as long as the sandbox exists.
    Attach(String),
    Activate(String),
    Run {
        id: String,
        command: String,
    },
    Release(String),
    Usage,
}

/// How the service's slots are, and have been, used.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// The sandboxes that hold a slot now.
    pub taken: Vec<String>,
    /// How many creates have found every slot taken.
    pub refused: usize,
}

pub(super) async fn send(stream: &mut TcpStream, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    stream.write_all(&line).await
}

pub(super) async fn receive<T: DeserializeOwned>(stream: &mut TcpStream) -> io::Result<T> {
    let mut line = String::new();
    // Nothing follows the line, so the buffer swallows nothing.
    BufReader::new(stream.take(MAX_LINE))
        .read_line(&mut line)
        .await?;
    Ok(serde_json::from_str(&line)?)
}
