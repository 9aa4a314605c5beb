use std::cmp::Reverse;
use std::collections::HashMap;
use std::env;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tokio::sync::RwLock;

use super::archive::Archive;
use super::{Config, Error, Saved, Session, Todo};
use crate::support::{TimeSource, lock, unblock};

/// What [`Store::prune`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pruned {
    /// How many saved sessions were too old.
    pub deleted: usize,
    /// How many remain.
    pub kept: usize,
}

/// Active sessions in memory, and closed ones on disk.
///
/// Listings show what has reached the disk. Whatever changes the disk waits for earlier saves.
#[derive(Debug)]
pub struct Store {
    now: TimeSource,
    places: Arc<Places>,
    /// Held for reading by each save in flight, and for writing by every other change to the disk.
    turn: Arc<RwLock<()>>,
}

/// The two places where a session can be.
#[derive(Debug)]
struct Places {
    active: Mutex<HashMap<String, Session>>,
    archive: Archive,
}

impl Places {
    fn activate(&self, session: Session) {
        lock(&self.active).insert(session.id.clone(), session);
    }
}

#[cfg_attr(
    feature = "track",
    session_test::track(
        id = String,
        creates(create),
        creates(resume, claims = id),
        suspends(close),
        closes(delete),
    )
)]
impl Store {
    /// A store that saves into `dir`, which the first save creates, and reads the time from `now`.
    pub fn new(
        dir: impl Into<PathBuf>,
        now: impl Fn() -> SystemTime + Send + Sync + 'static,
    ) -> Self {
        let places = Places {
            active: Mutex::default(),
            archive: Archive { dir: dir.into() },
        };
        Self {
            now: TimeSource::new(now),
            places: Arc::new(places),
            turn: Arc::default(),
        }
    }

    /// The user's own store: `$HOME/.chat/sessions`, on the system clock.
    pub fn in_home() -> Result<Self, Error> {
        let home = env::var_os("HOME").ok_or(Error::NoHome)?;
        Ok(Self::new(
            Path::new(&home).join(".chat/sessions"),
            SystemTime::now,
        ))
    }

    /// The sessions directory.
    pub fn dir(&self) -> &Path {
        &self.places.archive.dir
    }

    /// The file that holds a session while it is closed.
    pub fn path(&self, id: &str) -> PathBuf {
        self.places.archive.path(id)
    }

    /// Starts an empty session, and gives its id.
    pub fn create(&self, name: &str, project: &Path, config: Config) -> String {
        // Random, since ids made of the time collide and a counter restarts with the process.
        let id = format!("{:016x}", RandomState::new().hash_one(name));
        self.places.activate(Session {
            id: id.clone(),
            name: name.to_owned(),
            project: project.to_owned(),
            config,
            messages: Vec::new(),
            todos: Vec::new(),
        });
        id
    }

    /// A copy of the session, if it is active.
    pub fn active(&self, id: &str) -> Option<Session> {
        lock(&self.places.active).get(id).cloned()
    }

    /// Adds a message to an active session.
    pub fn say(&self, id: &str, message: &str) -> Result<(), Error> {
        self.edit(id, |session| session.messages.push(message.to_owned()))
    }

    /// Replaces the plan of an active session.
    pub fn plan(&self, id: &str, todos: Vec<Todo>) -> Result<(), Error> {
        self.edit(id, |session| session.todos = todos)
    }

    /// Closes a session now, and saves it in the background.
    ///
    /// A session that cannot be saved becomes active again, so that nothing is lost.
    pub async fn close(&self, id: &str) -> Result<(), Error> {
        let turn = Arc::clone(&self.turn).read_owned().await;
        let session = lock(&self.places.active).remove(id);
        let saved = Saved {
            session: session.ok_or_else(|| Error::NotActive(id.to_owned()))?,
            closed_at: unix_millis(self.now.read()),
        };
        let places = Arc::clone(&self.places);
        tokio::task::spawn_blocking(move || {
            if places.archive.write(&saved).is_err() {
                places.activate(saved.session);
            }
            drop(turn);
        });
        Ok(())
    }

    /// Makes a saved session active again, and deletes its file.
    pub async fn resume(&self, id: &str) -> Result<Session, Error> {
        let id = id.to_owned();
        self.after_saves(move |places| {
            let Some(Saved { session, .. }) = places.archive.read(&id)? else {
                return Err(Error::NotSaved(id));
            };
            if !session.project.is_dir() {
                return Err(Error::ProjectGone(session.project));
            }
            places.archive.remove(&id)?;
            places.activate(session.clone());
            Ok(session)
        })
        .await
    }

    /// Resumes the session that has this number in the [`listing`](Self::listing).
    pub async fn resume_entry(&self, number: usize) -> Result<Session, Error> {
        let entry = (1..)
            .zip(self.resumable().await?)
            .find(|(n, _)| *n == number);
        let (_, saved) = entry.ok_or(Error::NoSuchEntry(number))?;
        self.resume(&saved.session.id).await
    }

    /// Deletes a session for good, whether active or saved. Says whether there was one.
    pub async fn delete(&self, id: &str) -> Result<bool, Error> {
        let id = id.to_owned();
        self.after_saves(move |places| {
            let was_active = lock(&places.active).remove(&id).is_some();
            Ok(places.archive.remove(&id)? || was_active)
        })
        .await
    }

    /// Every saved session, the last one closed first.
    pub async fn persisted(&self) -> Result<Vec<Saved>, Error> {
        let places = Arc::clone(&self.places);
        let mut all = unblock(move || places.archive.read_all()).await?;
        all.sort_by_key(|saved| (Reverse(saved.closed_at), saved.session.id.clone()));
        Ok(all)
    }

    /// As [`persisted`](Self::persisted), without the projects that have an active session.
    pub async fn resumable(&self) -> Result<Vec<Saved>, Error> {
        let mut all = self.persisted().await?;
        let active = lock(&self.places.active);
        let in_use = |project: &Path| active.values().any(|session| session.project == project);
        all.retain(|saved| !in_use(&saved.session.project));
        Ok(all)
    }

    /// What `/resume` prints: a numbered line for each [`resumable`](Self::resumable) session.
    pub async fn listing(&self) -> Result<String, Error> {
        let entries = (1..).zip(self.resumable().await?);
        Ok(entries
            .map(|(number, saved)| format!("{number}. {}\n", saved.session.name))
            .collect())
    }

    /// Deletes the saved sessions that closed more than `max_age` ago.
    pub async fn prune(&self, max_age: Duration) -> Result<Pruned, Error> {
        let cutoff = self.now.read().checked_sub(max_age).map_or(0, unix_millis);
        self.delete_saved(move |saved| saved.closed_at < cutoff)
            .await
    }

    /// Deletes every saved session, and says how many there were.
    pub async fn clear_all(&self) -> Result<usize, Error> {
        Ok(self.delete_saved(|_| true).await?.deleted)
    }

    fn edit(&self, id: &str, change: impl FnOnce(&mut Session)) -> Result<(), Error> {
        let mut active = lock(&self.places.active);
        active
            .get_mut(id)
            .map(change)
            .ok_or_else(|| Error::NotActive(id.to_owned()))
    }

    async fn delete_saved(
        &self,
        doomed: impl Fn(&Saved) -> bool + Send + 'static,
    ) -> Result<Pruned, Error> {
        self.after_saves(|places| {
            let (deleted, kept): (Vec<_>, Vec<_>) =
                places.archive.read_all()?.into_iter().partition(doomed);
            for saved in &deleted {
                places.archive.remove(&saved.session.id)?;
            }
            Ok(Pruned {
                deleted: deleted.len(),
                kept: kept.len(),
            })
        })
        .await
    }

    /// Runs `change` alone, once the saves in flight have landed.
    async fn after_saves<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Places) -> T + Send + 'static,
    ) -> T {
        let turn = Arc::clone(&self.turn).write_owned().await;
        let places = Arc::clone(&self.places);
        unblock(move || {
            let _turn = turn;
            change(&places)
        })
        .await
    }
}

fn unix_millis(time: SystemTime) -> u64 {
    let elapsed = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    elapsed.as_millis().try_into().unwrap_or(u64::MAX)
}
