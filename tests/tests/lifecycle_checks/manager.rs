//! What the managers of this suite have in common.

use session_test::Lifecycle;

pub const LIMIT: usize = 2;

pub type Created = Result<String, &'static str>;

pub trait Manager: Default + Send + Sync + 'static {
    async fn create(&self, name: &str) -> Created;
    async fn close(&self, id: String) -> bool;
    async fn list(&self) -> Vec<String>;

    /// Returns how many processes, or the like, its sessions hold.
    fn running(&self) -> usize {
        0
    }
}

pub fn lifecycle<M: Manager>() -> Lifecycle<'static, M, String> {
    Lifecycle::new(async || M::default())
        .create(async |manager, name| manager.create(name).await)
        .close(async |manager, id| manager.close(id).await)
        .list(async |manager| manager.list().await)
        .gauge("running", async |manager| manager.running())
}

pub async fn finding<M: Manager>() -> String {
    let checked = lifecycle::<M>().check().await;
    checked.expect_err("nothing was found").to_string()
}

/// Threads find a gap by chance, so this tries until they have, however busy the machine is.
pub async fn finding_by_threads<M: Manager>() -> String {
    loop {
        if let Err(finding) = lifecycle::<M>().check().await {
            return finding.to_string();
        }
    }
}
