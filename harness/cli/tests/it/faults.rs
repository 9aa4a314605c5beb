//! The source of suites with planted faults. None of them depends on timing.

/// `b_pollutes` breaks `m_victim` by running first.
pub const ORDER: &str = r#"
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    static DIRTY: AtomicBool = AtomicBool::new(false);

    #[test] fn a_innocent() {}
    #[test] fn b_pollutes() { DIRTY.store(true, SeqCst) }
    #[test] #[should_panic] fn c_panics_on_purpose() { panic!() }
    #[test] #[ignore] fn d_ignored() { DIRTY.store(true, SeqCst) }
    #[test] fn m_victim() { assert!(!DIRTY.load(SeqCst), "the cache is dirty") }
    #[test] fn z_innocent() {}
"#;

/// `m_victim` fails only after both `b_first` and `d_second`.
pub const PAIR: &str = r#"
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    static LEAKED: AtomicUsize = AtomicUsize::new(0);

    #[test] fn a_innocent() {}
    #[test] fn b_first() { LEAKED.fetch_add(1, SeqCst); }
    #[test] fn c_innocent() {}
    #[test] fn d_second() { LEAKED.fetch_add(1, SeqCst); }
    #[test] fn e_innocent() {}
    #[test] fn m_victim() { assert!(LEAKED.load(SeqCst) < 2, "the pool is empty") }
"#;

/// `z_tidies` closes every session that appeared while it ran, and so closes `a_victim`'s. When
/// the arguments let the two overlap, a barrier forces the harmful order.
pub const LIST_AND_DIFF: &str = r#"
    use std::sync::{Barrier, Mutex};
    static SESSIONS: Mutex<Vec<&str>> = Mutex::new(Vec::new());
    static MEET: Barrier = Barrier::new(2);

    fn meet(peer: &str) {
        let args: Vec<_> = std::env::args().collect();
        let has = |arg: &str| args.iter().any(|given| given == arg);
        let by_name = has("--exact") && !args.iter().any(|arg| arg.starts_with("--skip"));
        let selected = if by_name { has(peer) } else { !has(&format!("--skip={peer}")) };
        if selected && !has("--test-threads=1") {
            MEET.wait();
        }
    }

    #[test] fn a_victim() {
        meet("z_tidies");
        SESSIONS.lock().unwrap().push("mine");
        meet("z_tidies");
        meet("z_tidies");
        let open = SESSIONS.lock().unwrap().contains(&"mine");
        assert!(open, "my session is gone");
    }
    #[test] fn b_innocent() {}
    #[test] fn c_innocent() {}
    #[test] fn z_tidies() {
        let before = SESSIONS.lock().unwrap().clone();
        meet("a_victim");
        meet("a_victim");
        SESSIONS.lock().unwrap().retain(|session| before.contains(session));
        meet("a_victim");
    }
"#;

/// `calls()` counts its calls, across processes, from 1.
pub const COUNTER: &str = r#"
    fn calls() -> usize {
        let calls = std::fs::read("calls").unwrap_or_default().len() + 1;
        std::fs::write("calls", vec![b'.'; calls]).unwrap();
        calls
    }
"#;

/// `flaky` fails every `period`th time, whatever else runs.
pub fn flaky(period: usize) -> String {
    format!(
        r#"{COUNTER}
        #[test] fn a_innocent() {{}}
        #[test] fn flaky() {{ assert!(calls() % {period} != 0, "bad luck") }}"#
    )
}
