//! Managers that finish their work in tasks.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use session_test::prelude::*;
use session_test::{Error, Lifecycle};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::sleep;

use crate::manager::{Created, Manager, lifecycle};
use crate::sound::Table;

const MOMENT: Duration = Duration::from_millis(2);

#[session_test(start_paused = true)]
async fn the_last_closes_finish_although_nothing_shows_them() -> Result<(), Error> {
    let live = Arc::new(AtomicUsize::new(0));
    lifecycle::<Table>()
        .create(async |table, name| {
            table
                .create(name)
                .await
                .inspect(|_| _ = live.fetch_add(1, SeqCst))
        })
        .close(async |table, id| {
            let was_open = usize::from(table.close(id).await);
            let live = Arc::clone(&live);
            tokio::spawn(async move {
                sleep(MOMENT * 100).await;
                live.fetch_sub(was_open, SeqCst);
            });
        })
        .check()
        .await?;
    assert_eq!(live.load(SeqCst), 0);
    Ok(())
}

/// Each name, and whether it is open. One that is closing keeps its name and its slot.
type Names = Arc<Mutex<Vec<(String, bool)>>>;

fn begin_close(names: &Names, id: String) -> bool {
    let mut listed = names.lock().unwrap();
    let Some(entry) = listed
        .iter_mut()
        .find(|(name, is_open)| *name == id && *is_open)
    else {
        return false;
    };
    entry.1 = false;
    let names = Arc::clone(names);
    tokio::spawn(async move {
        sleep(MOMENT * 5).await;
        names
            .lock()
            .unwrap()
            .retain(|(name, is_open)| *name != id || *is_open);
    });
    true
}

#[session_test(start_paused = true)]
async fn a_create_may_be_refused_while_a_close_finishes() -> Result<(), Error> {
    // The one session, and whether it is open.
    type Only = Arc<tokio::sync::Mutex<Option<(String, bool)>>>;

    Lifecycle::new(async || Only::default())
        .create(async |only, name| {
            sleep(MOMENT).await;
            let wanted = (name.to_owned(), true);
            let is_open = *only.lock().await.get_or_insert_with(|| wanted.clone()) == wanted;
            is_open.then_some(wanted.0).ok_or("full")
        })
        .close(async |only, id| {
            let mut session = only.lock().await;
            if *session == Some((id.clone(), true)) {
                *session = Some((id, false));
                let only = Arc::clone(only);
                tokio::spawn(async move { *only.lock().await = None });
            }
        })
        .list(async |only| only.lock().await.iter().map(|(id, _)| id.clone()).collect())
        .check()
        .await
}

#[session_test(start_paused = true)]
async fn the_limit_is_what_stays_once_evictions_have_finished() -> Result<(), Error> {
    let evict = async |names: &Names, _: &str| {
        sleep(MOMENT).await;
        let id = fastrand::u64(..).to_string();
        names.lock().unwrap().push((id.clone(), true));
        let mut open = names.lock().unwrap().clone();
        open.retain(|(_, is_open)| *is_open);
        if open.len() > 2 {
            begin_close(names, open.remove(0).0);
        }
        Created::Ok(id)
    };
    let evicting = Lifecycle::new(async || Names::default())
        .create(evict)
        .close(async |names, id| begin_close(names, id))
        .list(async |names| {
            names
                .lock()
                .unwrap()
                .iter()
                .map(|(name, _)| name.clone())
                .collect()
        });
    assert_eq!(evicting.check_with_coverage().await?.limit, Some(2));
    Ok(())
}

/// A session's id is its place.
type Places = Arc<Mutex<[Option<OwnedSemaphorePermit>; 2]>>;

#[session_test(start_paused = true)]
async fn a_dropped_create_may_finish_with_an_id_that_was_closed() -> Result<(), Error> {
    Lifecycle::new(async || (Places::default(), Arc::new(Semaphore::new(2))))
        .create(async |manager, _| {
            let (places, slots) = manager.clone();
            let create = async move {
                let permit = slots.acquire_owned().await.unwrap();
                let mut places = places.lock().unwrap();
                let id = places.iter().position(Option::is_none).unwrap();
                places[id] = Some(permit);
                id
            };
            tokio::spawn(create).await
        })
        .close(async |(places, _), id| places.lock().unwrap()[id].take())
        .list(async |(places, _)| {
            (0..2)
                .filter(|id| places.lock().unwrap()[*id].is_some())
                .collect()
        })
        .check()
        .await
}
