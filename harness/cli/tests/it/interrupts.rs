//! An interrupted test binary gets one signal, and the time to tear down.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, waitpid};

use crate::project::{PROGRAM, Project};

/// Counts its signals. After the first it waits for a line, prints more than a pipe holds, and
/// reports the count and whether its child is still there.
const SUBJECT: &str = r#"
    use std::io::{BufRead, BufReader, Write};
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    static SIGNALS: AtomicUsize = AtomicUsize::new(0);
    extern "C" { fn signal(signal: i32, handler: usize) -> usize; fn _exit(code: i32) -> !; }
    extern "C" fn count(_: i32) { SIGNALS.fetch_add(1, SeqCst); }
    const IGNORED: usize = 1;

    #[test] fn subject() {
        for number in [2, 15] {
            if unsafe { signal(number, count as *const () as usize) } == IGNORED {
                unsafe { signal(number, IGNORED) };
            }
        }
        let mut child = std::process::Command::new("sleep").arg("600").spawn().unwrap();
        let mut socket = std::os::unix::net::UnixStream::connect("socket").unwrap();
        writeln!(socket, "{}", std::process::id()).unwrap();
        while SIGNALS.load(SeqCst) == 0 { std::thread::yield_now() }
        writeln!(socket, "tearing down").unwrap();
        BufReader::new(&socket).read_line(&mut String::new()).unwrap();
        std::io::stderr().write_all(&vec![b'.'; 1 << 20]).unwrap();
        let has_child = child.try_wait().unwrap().is_none();
        writeln!(socket, "signals: {}, child: {has_child}", SIGNALS.load(SeqCst)).unwrap();
        unsafe { _exit(1) }
    }
"#;

const COMMANDS: [&str; 4] = ["", "--concurrent", "stress", "bisect subject"];
/// So large that no limit passes during a test.
const PATIENT: &str = "env.SESSION_TEST_TIMEOUT_SCALE = { value = '1000', force = true }";

fn project(config: &str) -> Project {
    let project = Project::new(SUBJECT).file(".cargo/config.toml", config);
    // A build error must fail here, and not leave `accept` waiting.
    project.paste("cargo test --no-run").exits(0);
    project
}

/// The program, while its test binary is in the middle of [`SUBJECT`].
struct Run {
    program: Child,
    binary: String,
    socket: BufReader<UnixStream>,
}

impl Run {
    fn start(project: &Project, args: &str) -> Self {
        let mut command = project.command(PROGRAM);
        command.args(args.split_whitespace());
        Self::of(project, command)
    }

    fn of(project: &Project, mut command: Command) -> Self {
        let listener = UnixListener::bind(project.path("socket")).unwrap();
        command.process_group(0);
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let program = command.spawn().unwrap();
        let (socket, _) = listener.accept().unwrap();
        fs::remove_file(project.path("socket")).unwrap();
        let mut run = Self {
            program,
            binary: String::new(),
            socket: BufReader::new(socket),
        };
        run.binary = run.read_line();
        run
    }

    fn read_line(&mut self) -> String {
        let mut line = String::new();
        self.socket.read_line(&mut line).unwrap();
        line.trim_end().to_owned()
    }

    fn signal_program(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.program), signal).unwrap();
    }

    fn signal_group(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.program), signal).unwrap();
    }

    #[track_caller]
    fn await_teardown(&mut self) {
        assert_eq!(self.read_line(), "tearing down");
    }

    /// Lets the teardown go on, and checks that nothing disturbed it.
    #[track_caller]
    fn finish_teardown(mut self, code: i32) {
        writeln!(self.socket.get_ref()).unwrap();
        assert_eq!(self.read_line(), "signals: 1, child: true");
        assert_eq!(self.program.wait().unwrap().code(), Some(code));
    }

    /// Returns what else the binary says before it dies.
    fn last_words(&mut self) -> String {
        let mut words = String::new();
        self.socket.read_to_string(&mut words).unwrap();
        words
    }

    fn is_binary_stopped(&self) -> bool {
        let status = fs::read_to_string(format!("/proc/{}/status", self.binary)).unwrap();
        status.contains("State:\tT")
    }
}

#[test]
fn ctrl_c_waits_for_the_teardown() {
    let project = project(PATIENT);
    for args in COMMANDS {
        let mut run = Run::start(&project, args);
        run.signal_group(Signal::INT);
        run.await_teardown();
        run.finish_teardown(130);
    }
}

#[test]
fn sigterm_by_two_routes_is_one_interruption() {
    let project = project(PATIENT);
    for args in COMMANDS {
        let mut run = Run::start(&project, args);
        run.signal_program(Signal::TERM);
        run.await_teardown();
        run.signal_group(Signal::TERM);
        run.finish_teardown(143);
    }
}

#[test]
fn timeout_sends_one_interruption() {
    let project = project(PATIENT);
    let mut command = project.command("timeout");
    command.args(["--preserve-status", "1h", PROGRAM]);
    let mut run = Run::of(&project, command);
    // SIGALRM is how `timeout` learns that the time is up.
    run.signal_program(Signal::ALARM);
    run.await_teardown();
    run.finish_teardown(143);
}

#[test]
fn one_signal_gets_through_any_runner() {
    let runners = [
        "['env']",
        // It passes nothing on.
        r#"['sh', '-c', '"$@"; exit $?', 'sh']"#,
        // It passes each signal on twice.
        "['timeout', '1h']",
        // It starts the binary with SIGINT ignored.
        r#"['sh', '-c', '"$@" & wait $!', 'sh']"#,
    ];
    for runner in runners {
        let project = project(&format!("{PATIENT}\ntarget.'cfg(unix)'.runner = {runner}"));
        for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
            let mut run = Run::start(&project, "");
            run.signal_group(signal);
            run.await_teardown();
            run.finish_teardown(code);
        }
    }
}

#[test]
fn a_second_ctrl_c_ends_the_teardown() {
    let project = project(PATIENT);
    for args in COMMANDS {
        let mut run = Run::start(&project, args);
        run.signal_group(Signal::INT);
        run.await_teardown();
        // The earliest repeats count as part of the first interruption.
        while run.program.try_wait().unwrap().is_none() {
            run.signal_group(Signal::INT);
            // This orders nothing. It only keeps a flood of signals from starving the program.
            thread::sleep(Duration::from_millis(10));
        }
        assert_eq!(run.program.wait().unwrap().code(), Some(130));
        assert_eq!(run.last_words(), "");
    }
}

#[test]
fn a_teardown_that_never_ends_is_killed() {
    let project = project("env.SESSION_TEST_TIMEOUT_SCALE = { value = '0.01', force = true }");
    let mut run = Run::start(&project, "");
    run.signal_program(Signal::TERM);
    assert_eq!(run.program.wait().unwrap().code(), Some(143));
    assert!(!run.last_words().contains("signals"));
}

#[test]
fn sigkill_takes_the_binary_too() {
    let project = project(PATIENT);
    let mut run = Run::start(&project, "");
    run.signal_group(Signal::KILL);
    run.program.wait().unwrap();
    // It gets SIGTERM first, and is killed while it waits for the line.
    assert_eq!(run.last_words(), "tearing down\n");
}

#[test]
fn ctrl_z_suspends_the_binary_too() {
    let project = project(PATIENT);
    let mut run = Run::start(&project, "");
    run.signal_group(Signal::TSTP);
    waitpid(Some(Pid::from_child(&run.program)), WaitOptions::UNTRACED).unwrap();
    while !run.is_binary_stopped() {
        thread::yield_now();
    }
    run.signal_group(Signal::CONT);
    run.signal_group(Signal::INT);
    run.await_teardown();
    run.finish_teardown(130);
}

#[test]
fn a_test_may_use_the_terminal() {
    let project = Project::new(
        r#"#[test] fn sets_the_mode() {
               let mut shell = std::process::Command::new("sh");
               let stty = shell.args(["-c", "stty sane </dev/tty"]).status();
               assert!(stty.unwrap().success());
           }"#,
    );
    // The last `stty` succeeds only if the terminal has been given back.
    let on_a_terminal = "script -qec 'cargo session-test stress --runs 2 && stty sane' /dev/null";
    project.paste(on_a_terminal).exits(0);
}

mod library {
    use session_test::prelude::*;

    use super::*;

    #[session_test(timeout = "1h")]
    #[ignore = "a subject"]
    async fn subject(scope: Scope) {
        let _child = scope.spawn_child(Command::new("sleep").arg("600")).unwrap();
        let mut socket = UnixStream::connect("socket").unwrap();
        let mut in_teardown = socket.try_clone().unwrap();
        scope.defer(async move {
            writeln!(in_teardown, "tearing down").unwrap();
            in_teardown.read_exact(&mut [0]).unwrap();
            std::io::stderr().write_all(&vec![b'.'; 1 << 20]).unwrap();
            writeln!(in_teardown, "done").unwrap();
        });
        writeln!(socket, "{}", std::process::id()).unwrap();
        std::future::pending::<()>().await;
    }

    #[test]
    fn a_deferred_step_finishes() {
        // The runner swaps in this binary, which spares the project a build of the library.
        let runner = r#"['sh', '-c', 'shift; exec "$THIS_BINARY" "$@"', 'sh']"#;
        let project = project(&format!("{PATIENT}\ntarget.'cfg(unix)'.runner = {runner}"));
        let mut command = project.command(PROGRAM);
        command.env("THIS_BINARY", env::current_exe().unwrap());
        command.env("SESSION_TEST_STATE_DIR", project.path("state"));
        command.args(["interrupts::library::subject", "--", "--ignored"]);
        let mut run = Run::of(&project, command);
        run.signal_group(Signal::INT);
        run.await_teardown();
        writeln!(run.socket.get_ref()).unwrap();
        assert_eq!(run.read_line(), "done");
        assert_eq!(run.program.wait().unwrap().code(), Some(130));
    }
}
