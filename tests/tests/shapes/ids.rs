//! The ways from an argument or a result to an id.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Barrier};

use session_test::prelude::*;

use crate::registry::{Fallible, Registry, Taken};

struct Session {
    name: String,
    parent: Option<Box<Self>>,
}

impl Session {
    fn name(&self) -> &str {
        &self.name
    }
}

#[session_proxy(manager = Registry, id = Arc<str>)]
impl Names {
    #[per_test]
    fn default() -> Registry;

    #[closes]
    fn remove(&self, name: &str);

    #[exists]
    fn has(&self, name: impl AsRef<str>) -> bool;

    #[creates]
    fn add(&self, name: &str) -> Fallible<String>;

    #[creates(id = Session::name)]
    fn session(&self, name: &str) -> Fallible<Session> {
        Ok(Session {
            name: Proxy::manager(self).add(name)?,
            parent: None,
        })
    }

    #[creates(id = |session| Some(&session.parent.as_ref()?.name))]
    fn child_of(&self, parent: Option<&str>) -> Session {
        let parent = parent.map(|name| Session {
            name: Proxy::manager(self).add(name).unwrap(),
            parent: None,
        });
        Session {
            name: "child".into(),
            parent: parent.map(Box::new),
        }
    }

    #[creates(claims = name)]
    fn ensure(&self, name: Option<String>) {
        let _ = name.map(|name| Proxy::manager(self).add(&name));
    }

    #[creates(claims = name, id = |restored| restored.then_some(name))]
    async fn restore(&self, name: String, found: bool) -> bool {
        found && Proxy::manager(self).add(&{ name }).is_ok()
    }

    #[creates(id = |()| &session.name)]
    async fn rewrite(&self, session: &mut Session) {
        session.name = Proxy::manager(self).add("rewritten").unwrap();
    }

    #[closes(id = from)]
    #[creates(claims = to)]
    fn rename(&self, (from, to): (&str, &str)) {
        Proxy::manager(self).remove(from);
        let _ = Proxy::manager(self).add(to);
    }

    #[lists]
    fn names<C: IntoIterator<Item = String> + FromIterator<String>>(&self) -> C;

    #[lists]
    fn lengths(&self) -> Fallible<BTreeMap<String, usize>> {
        Ok(self
            .all()
            .into_iter()
            .map(|name| (name.clone(), name.len()))
            .collect())
    }

    #[lists(id = |session| &session.name)]
    async fn sessions(&self) -> Vec<Session> {
        self.all()
            .into_iter()
            .map(|name| Session { name, parent: None })
            .collect()
    }
}

fn owned(names: &Names) -> String {
    Proxy::owned(names).join(" ")
}

#[session_test]
fn from_a_result_or_a_function_of_it(names: Names) {
    assert_eq!(names.add("plain"), Ok("plain".into()));
    assert_eq!(names.session("by_path").unwrap().name, "by_path");
    assert!(names.child_of(Some("parent")).parent.is_some());
    assert!(names.child_of(None).parent.is_none());
    assert_eq!(owned(&names), "plain by_path parent");
}

#[session_test]
fn a_failed_create_owns_nothing(names: Names) {
    let _ = Proxy::manager(&names).add("theirs");
    assert_eq!(names.add("theirs"), Err(Taken));
    assert_eq!(owned(&names), "");
}

#[session_test]
fn a_claim_takes_only_what_was_not_there(names: Names) {
    let _ = Proxy::manager(&names).add("seeded");
    for name in [Some("seeded"), Some("new"), None, Some("new")] {
        names.ensure(name.map(Into::into));
    }
    assert_eq!(owned(&names), "new");
}

#[session_test]
async fn the_id_function_reads_arguments_after_the_call(names: Names) {
    assert!(!names.restore("lost".into(), false).await);
    assert!(names.restore("found".into(), true).await);
    names
        .rewrite(&mut Session {
            name: "asked".into(),
            parent: None,
        })
        .await;
    assert_eq!(owned(&names), "found rewritten");
}

#[session_test]
fn one_call_may_close_and_create(names: Names) {
    names.rename((&names.add("old").unwrap(), "new"));
    assert_eq!(owned(&names), "new");
}

#[session_test]
async fn listings_of_any_collection_are_cut_down(names: Names) {
    let _ = (Proxy::manager(&names).add("theirs"), names.add("ours"));
    assert_eq!(
        names.names::<HashSet<_>>(),
        HashSet::from(["ours".to_owned()])
    );
    assert_eq!(
        names.lengths(),
        Ok(BTreeMap::from([("ours".to_owned(), 4)]))
    );
    assert_eq!(
        names
            .sessions()
            .await
            .iter()
            .map(Session::name)
            .collect::<Vec<_>>(),
        ["ours"]
    );
}

/// A manager that gives a freed id out again, and takes its time to say so.
#[session_proxy(manager = Registry, id = String)]
impl Reusing {
    #[shared]
    fn default() -> Registry;

    #[creates]
    async fn open(
        &self,
        name: &str,
        before_returning: impl Future<Output = ()>,
    ) -> Fallible<String> {
        let name = self.add(name);
        before_returning.await;
        name
    }

    #[closes]
    fn remove(&self, name: &str);

    #[lists]
    fn all(&self) -> Vec<String>;
}

static CREATED: Barrier = Barrier::new(2);

#[session_test]
#[ignore = "the other test of `a_closed_id_is_not_listed_while_another_test_is_creating_it`"]
async fn neighbour(proxy: Reusing) {
    let held = async { _ = (CREATED.wait(), CREATED.wait()) };
    assert!(proxy.open("reused", held).await.is_ok());
}

#[session_test]
async fn a_closed_id_is_not_listed_while_another_test_is_creating_it(proxy: Reusing) {
    for _ in 0..2 {
        proxy.remove(&proxy.open("reused", async {}).await.unwrap());
    }
    let neighbour = std::thread::spawn(neighbour);
    let _ = CREATED.wait();
    let listed = proxy.all();
    let _ = CREATED.wait();
    neighbour.join().unwrap();
    assert_eq!(listed, [""; 0]);
}

#[session_proxy(manager = (), id = PathBuf)]
impl Checkouts {
    #[per_test]
    fn new() {}

    #[creates(claims = dir)]
    fn check_out(&self, dir: impl AsRef<Path>) {
        assert!(dir.as_ref().is_relative());
    }

    #[closes]
    fn discard<P: AsRef<Path>>(&self, dir: P) {}
}

#[session_test]
fn from_whatever_is_a_path(checkouts: Checkouts) {
    checkouts.check_out("a");
    checkouts.check_out(PathBuf::from("b"));
    checkouts.discard(Path::new("a"));
    assert_eq!(Proxy::owned(&checkouts), [Path::new("b")]);
}
