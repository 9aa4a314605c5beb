//! Shared managers: their options, their `SharedScope`, and the end of their life.

use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::Arc;
use std::{fs, io};

use session_test::prelude::*;
use session_test::{BoxError, Child, SharedScope};
use tokio::runtime::Handle;

use crate::store::Store;
use crate::support::{TestResult, fails, passes, subject};

#[session_proxy(manager = Arc<Store>, id = String)]
pub(crate) impl Entries {
    #[shared(slots = 1)]
    fn start() -> Arc<Store> {
        Arc::default()
    }

    #[creates]
    fn open(&self, name: &str) -> io::Result<String>;

    #[closes]
    #[cleanup]
    fn close(&self, name: &str) -> io::Result<()>;

    #[exists]
    fn has(&self, name: &str) -> bool;

    #[exclusive]
    fn clear(&self);

    #[audit]
    fn names(store: &Store) -> Vec<String>;
}

#[session_test]
fn one_slot_admits_one_test(entries: Entries) -> TestResult {
    entries.open("only")?;
    assert_eq!(entries.names(), ["only"]);
    Ok(())
}

#[session_test]
fn its_rival_finds_the_manager_empty(entries: Entries) -> TestResult {
    assert!(entries.names().is_empty());
    entries.open("only")?;
    Ok(())
}

#[session_test]
fn an_exclusive_test_may_clear(entries: Exclusive<Entries>) -> TestResult {
    entries.open("only")?;
    assert_eq!(Proxy::owned(&entries), ["only"]);
    entries.clear();
    assert!(entries.names().is_empty());
    Ok(())
}

#[session_test]
fn any_other_test_may_not(project: ProjectDir) {
    let output = fails(&mut subject(&project, "sharing::subjects::clears"));
    assert!(output.contains("Exclusive<Entries>"), "{output}");
}

#[session_test]
fn the_audit_names_a_stray(project: ProjectDir) {
    let output = fails(&mut subject(
        &project,
        "sharing::subjects::bypasses_the_proxy",
    ));
    assert!(output.contains("ok. 1 passed"), "{output}");
    assert!(output.contains("a stray"), "{output}");
}

struct Server {
    child: Child,
    listener: TcpListener,
    dir: ProjectDir,
    runtime: Handle,
}

/// Only a subject takes it, since it writes to the working directory at exit.
#[session_proxy(manager = Server, id = u32)]
impl Servers {
    #[shared(runtime, slots = 2)]
    async fn start(scope: SharedScope) -> Result<Server, BoxError> {
        scope.defer(async { fs::rename("shut down", "undone") });
        let child = scope.spawn_child(Command::new("sh").args(["-c", "echo ready; exec cat"]))?;
        child.wait_for_line("ready").await?;
        Ok(Server {
            child,
            listener: scope.listener()?,
            dir: scope.dir()?,
            runtime: Handle::current(),
        })
    }

    #[cleanup]
    fn forget(&self, _id: &u32) {}

    #[shutdown]
    fn stop(server: &Server) -> io::Result<()> {
        fs::write("shut down", server.child.output())
    }
}

#[session_test]
fn a_shared_scope_is_undone_after_the_shutdown(project: ProjectDir) {
    passes(&mut subject(&project, "sharing::subjects::uses_the_server"));
    assert_eq!(project.read("undone"), "ready\n");
}

mod subjects {
    use super::*;

    #[session_test]
    #[ignore = "a subject"]
    fn clears(entries: Entries) {
        entries.clear();
    }

    #[session_test]
    #[ignore = "a subject"]
    fn bypasses_the_proxy(entries: Entries) {
        Proxy::manager(&entries).open("a stray").unwrap();
    }

    #[session_test]
    #[ignore = "a subject"]
    async fn uses_the_server(server: Servers) -> TestResult {
        assert_eq!(Handle::current().id(), server.runtime.id());
        assert!(server.dir.is_dir());
        TcpStream::connect(server.listener.local_addr()?)?;
        Ok(())
    }
}
