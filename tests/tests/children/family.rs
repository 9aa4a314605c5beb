//! A child whose descendants try every way of staying behind.

use std::fs;
use std::path::Path;
use std::process::Command;

use session_test::prelude::*;
use session_test_tests::WAIT_LIMIT;

/// Each member adds its pid and its trick to the file `members`.
const SCRIPT: &str = r#"
member='echo $$ $0 >> members; exec sleep 120'
deaf="trap '' TERM; $member"
sh -c "$member" plain &
sh -c "$deaf" ignores-sigterm &
setsid sh -c "$member" own-session &
(setsid sh -c "$deaf" orphan-in-own-session &)
(env -i sh -c "$deaf" orphan-without-environment &)
env -i setsid sh -c "$deaf" own-session-without-environment &
echo $$ leader >> members
wait
"#;
pub const MEMBERS: usize = 7;

pub fn command(dir: &Path) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", SCRIPT]).current_dir(dir);
    command
}

pub async fn assembled(dir: &Path) {
    let is_complete = |bytes: &[u8]| bytes.iter().filter(|byte| **byte == b'\n').count() == MEMBERS;
    wait_for_file(dir.join("members"))
        .matching(is_complete)
        .timeout(WAIT_LIMIT)
        .await
        .unwrap();
    assert_eq!(survivors(dir).len(), MEMBERS);
}

pub fn survivors(dir: &Path) -> Vec<String> {
    let members = fs::read_to_string(dir.join("members")).unwrap();
    members
        .lines()
        .filter(|member| is_alive(member.split(' ').next().unwrap()))
        .map(str::to_owned)
        .collect()
}

#[track_caller]
pub fn dies_out(dir: &Path) {
    let gone = wait_until("the family's end", || survivors(dir).is_empty())
        .timeout(WAIT_LIMIT)
        .blocking();
    assert!(gone.is_ok(), "still alive: {:?}", survivors(dir));
}

/// A zombie is not: whether an orphan is reaped is up to `init`.
pub fn is_alive(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}
