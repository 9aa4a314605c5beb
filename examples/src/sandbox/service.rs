use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::{fmt, io};

use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use super::wire::{self, Request, Usage};
use super::{Refusal, Remote};
use crate::support::lock;

type Boot = Box<dyn Fn() -> Pin<Box<dyn Future<Output = ()> + Send>> + Send + Sync>;

/// Grants a fixed number of sandboxes at once. A sandbox only keeps a log of its commands.
pub struct Service {
    slots: Mutex<Slots>,
    boot: Boot,
}

impl Service {
    /// A service with this many slots, whose sandboxes boot at once.
    pub fn new(slots: usize) -> Self {
        let slots = Slots {
            capacity: slots,
            ..Slots::default()
        };
        Self {
            slots: Mutex::new(slots),
            boot: Box::new(|| Box::pin(async {})),
        }
    }

    /// Sets what a create waits for between taking its slot and answering.
    #[must_use]
    pub fn on_boot<F>(self, boot: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        Self {
            boot: Box::new(move || Box::pin(boot())),
            ..self
        }
    }

    /// Serves on `listener` for as long as the current runtime lives, and gives the way there.
    pub fn spawn(self, listener: std::net::TcpListener) -> io::Result<Remote> {
        let remote = Remote::new(listener.local_addr()?);
        listener.set_nonblocking(true)?;
        let listener = TcpListener::from_std(listener)?;
        let service = Arc::new(self);
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                // A client that hangs up or talks nonsense only loses its own connection.
                tokio::spawn(Arc::clone(&service).answer(stream));
            }
        });
        Ok(remote)
    }

    async fn answer(self: Arc<Self>, mut stream: TcpStream) -> io::Result<()> {
        let stream = &mut stream;
        match wire::receive(stream).await? {
            Request::Create => wire::send(stream, &self.create().await).await,
            Request::Attach(id) => {
                match self.with(|slots| Ok(slots.get(&id)?.exists.subscribe())) {
                    Ok(exists) => stay_attached(stream, exists).await,
                    Err(refusal) => wire::send(stream, &Err::<(), _>(refusal)).await,
                }
            }
            Request::Activate(id) => {
                wire::send(stream, &self.with(|slots| slots.activate(&id))).await
            }
            Request::Run { id, command } => {
                wire::send(stream, &self.with(|slots| slots.run(id, command))).await
            }
            Request::Release(id) => {
                wire::send(stream, &self.with(|slots| slots.release(&id))).await
            }
            Request::Usage => wire::send(stream, &self.with(|slots| Ok(slots.usage()))).await,
        }
    }

    async fn create(&self) -> Result<String, Refusal> {
        let id = self.with(Slots::take)?;
        (self.boot)().await;
        Ok(id)
    }

    fn with<T>(&self, step: impl FnOnce(&mut Slots) -> Result<T, Refusal>) -> Result<T, Refusal> {
        step(&mut lock(&self.slots))
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Service")
            .field("slots", &self.slots)
            .finish_non_exhaustive()
    }
}

/// Keeps the connection open until the sandbox is released or the client hangs up.
async fn stay_attached(stream: &mut TcpStream, mut exists: watch::Receiver<()>) -> io::Result<()> {
    wire::send(stream, &Ok::<_, Refusal>(())).await?;
    tokio::select! {
        _ = exists.changed() => {}
        _ = stream.read_u8() => {}
    }
    Ok(())
}

#[derive(Debug, Default)]
struct Slots {
    capacity: usize,
    granted: u64,
    refused: usize,
    taken: BTreeMap<String, Sandbox>,
}

#[derive(Debug, Default)]
struct Sandbox {
    active: bool,
    log: Vec<String>,
    /// Never sent on: dropping it tells the attached connections to end.
    exists: watch::Sender<()>,
}

impl Slots {
    fn take(&mut self) -> Result<String, Refusal> {
        if self.taken.len() >= self.capacity {
            self.refused += 1;
            return Err(Refusal::Full);
        }
        self.granted += 1;
        let id = format!("box-{}", self.granted);
        self.taken.insert(id.clone(), Sandbox::default());
        Ok(id)
    }

    fn get(&mut self, id: &str) -> Result<&mut Sandbox, Refusal> {
        self.taken
            .get_mut(id)
            .ok_or_else(|| Refusal::Unknown(id.to_owned()))
    }

    fn activate(&mut self, id: &str) -> Result<(), Refusal> {
        self.get(id)?.active = true;
        Ok(())
    }

    fn run(&mut self, id: String, command: String) -> Result<usize, Refusal> {
        let sandbox = self.get(&id)?;
        if !sandbox.active {
            return Err(Refusal::Inactive(id));
        }
        sandbox.log.push(command);
        Ok(sandbox.log.len())
    }

    fn release(&mut self, id: &str) -> Result<(), Refusal> {
        self.taken.remove(id);
        Ok(())
    }

    fn usage(&self) -> Usage {
        Usage {
            taken: self.taken.keys().cloned().collect(),
            refused: self.refused,
        }
    }
}
