use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use tokio::net::TcpStream;

use super::wire::{self, Request, Usage};
use super::{Error, Handle, Provider, Refusal};

/// A [`Service`](super::Service), reached over TCP.
#[derive(Clone, Copy, Debug)]
pub struct Remote {
    address: SocketAddr,
}

impl Remote {
    /// Connects nothing yet: each request has a connection of its own.
    pub fn new(address: SocketAddr) -> Self {
        Self { address }
    }

    /// How the service's slots are used, by all its clients.
    pub async fn usage(&self) -> Result<Usage, Error> {
        self.call(Request::Usage).await
    }

    /// The ids of all sandboxes.
    pub async fn list(&self) -> Result<Vec<String>, Error> {
        Ok(self.usage().await?.taken)
    }

    async fn call<T: DeserializeOwned>(&self, request: Request) -> Result<T, Error> {
        Ok(self.exchange(request).await?.0)
    }

    async fn exchange<T: DeserializeOwned>(
        &self,
        request: Request,
    ) -> Result<(T, TcpStream), Error> {
        let mut stream = TcpStream::connect(self.address).await?;
        wire::send(&mut stream, &request).await?;
        let answer: Result<T, Refusal> = wire::receive(&mut stream).await?;
        Ok((answer?, stream))
    }
}

impl Provider for Remote {
    async fn create(&self) -> Result<String, Error> {
        self.call(Request::Create).await
    }

    async fn attach(&self, id: &str) -> Result<Arc<dyn Handle>, Error> {
        let ((), stream) = self.exchange(Request::Attach(id.to_owned())).await?;
        Ok(Arc::new(Link(stream.into_std()?)))
    }

    async fn activate(&self, id: &str) -> Result<(), Error> {
        self.call(Request::Activate(id.to_owned())).await
    }

    async fn run(&self, id: &str, command: &str) -> Result<usize, Error> {
        self.call(Request::Run {
            id: id.to_owned(),
            command: command.to_owned(),
        })
        .await
    }

    async fn release(&self, id: &str) -> Result<(), Error> {
        self.call(Request::Release(id.to_owned())).await
    }
}

/// A non-blocking socket on which the service sends nothing but its hang-up.
#[derive(Debug)]
struct Link(std::net::TcpStream);

impl Handle for Link {
    fn probe(&self) -> bool {
        self.0
            .peek(&mut [0])
            .is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }
}
