//! No process outlives the program.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::project::{PROGRAM, Project};

/// Starts a grandchild that no signal to the group reaches, and that ignores SIGTERM.
const SPAWNER: &str = r#"
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};

    fn stubborn_child() -> u32 {
        let mut child = Command::new("sh")
            .args(["-c", "trap '' INT TERM; echo ready; exec sleep 600"])
            .process_group(0)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        child.id()
    }
"#;

fn is_alive(pid: &str) -> bool {
    Path::new("/proc").join(pid).exists()
}

struct Interrupted {
    code: Option<i32>,
    stdout: String,
}

/// Runs `args` until the test `hangs` is running, sends a signal, and checks that no child is left.
fn interrupt(args: &[&str], send: impl FnOnce(Pid)) -> Interrupted {
    let project = Project::new(&format!(
        r#"{SPAWNER}
        #[test] fn hangs() {{
            use std::io::Write;
            let mut socket = std::os::unix::net::UnixStream::connect("ready").unwrap();
            writeln!(socket, "{{}} {{}}", std::process::id(), stubborn_child()).unwrap();
            loop {{ std::thread::park() }}
        }}"#
    ));
    // A build error must fail here, and not leave `accept` waiting.
    project.paste("cargo test --no-run").exits(0);
    let listener = UnixListener::bind(project.path("ready")).unwrap();
    let mut program = project
        .command(PROGRAM)
        .args(args)
        .process_group(0)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut pids = String::new();
    let (socket, _) = listener.accept().unwrap();
    BufReader::new(socket).read_line(&mut pids).unwrap();
    assert_eq!(
        pids.split_whitespace().filter(|pid| is_alive(pid)).count(),
        2
    );

    send(Pid::from_child(&program));
    let code = program.wait().unwrap().code();
    assert!(
        !pids.split_whitespace().any(is_alive),
        "one of {pids} is left"
    );
    let mut stdout = String::new();
    program.stdout.unwrap().read_to_string(&mut stdout).unwrap();
    Interrupted { code, stdout }
}

#[test]
fn ctrl_c_leaves_no_child_and_keeps_the_results_so_far() {
    let as_a_terminal_does = |pid| kill_process_group(pid, Signal::INT).unwrap();
    let Interrupted { code, stdout } = interrupt(&["stress"], as_a_terminal_does);
    assert_eq!(code, Some(130));
    assert!(stdout.contains("0 of 1 test failed in 0 runs"), "{stdout}");
    assert!(stdout.ends_with("(interrupted)\n"), "{stdout}");
}

#[test]
fn a_signal_to_the_program_alone_leaves_no_child() {
    let terminate = |pid| kill_process(pid, Signal::TERM).unwrap();
    let Interrupted { code, stdout } = interrupt(&["bisect", "hangs"], terminate);
    assert_eq!(code, Some(143));
    assert_eq!(
        stdout,
        "Interrupted. `hangs` failed in 0 of 0 trials alone, and in 0 of 0 in company.\n"
    );
}

#[test]
fn a_leaked_process_that_holds_the_output_open_is_named_and_stopped() {
    let project = Project::new(&format!(
        r#"{SPAWNER}
        #[test] fn leaks() {{ std::fs::write("pid", stubborn_child().to_string()).unwrap() }}"#
    ));
    project
        .run("--json")
        .exits(0)
        .remarks("the tests have left running: `s");
    let pid = std::fs::read_to_string(project.path("pid")).unwrap();
    assert!(!is_alive(&pid));
}
