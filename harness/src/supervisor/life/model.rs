//! Drives the machine with seeded events, and checks it against a model of threads and steps.
//!
//! The model's threads do what `runner::worker` does, except that any piece of work may hang, block
//! its thread or call `process::exit`, and any thread may fail to start.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Driver, Duty, Incident, Life, Order, ThreadNumber};
use crate::report::Loss;
use crate::supervisor::phase::{Limits, Phase, Work};
use crate::util::error::Error;

const GRACE: Duration = Duration::from_secs(1);
const LIMITS: Limits = Limits {
    body: Some(Duration::from_secs(60)),
    step: Some(Duration::from_secs(10)),
    grace: GRACE,
};
const STEPS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Ready,
    /// It awaits something that never comes, until it is told to drop that.
    Hanging,
    /// It does not react at all, but may wake up at any time.
    Blocked,
    /// It is inside `process::exit`, or has ended.
    Gone,
}

struct Thread {
    number: ThreadNumber,
    state: State,
    /// The phase that it is in the middle of.
    phase: Option<Phase>,
}

struct World {
    rng: fastrand::Rng,
    life: Life,
    now: Instant,
    threads: Vec<Thread>,
    /// Of a hundred attempts to start a thread, how many fail.
    failing_starts: u8,
    steps_left: usize,
    phases_begun: Vec<Phase>,
    /// Whether the present work has been told to stop.
    is_cancelled: bool,
    seen: Seen,
}

/// How often each kind of incident came about.
#[derive(Debug, Default)]
struct Seen {
    timeouts: usize,
    blocked: usize,
    exits: usize,
    new_drivers: usize,
    restarts: usize,
    no_worker: usize,
}

impl World {
    fn new(seed: u64, seen: Seen) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let drivers = [
            Driver::Elsewhere,
            Driver::Worker {
                is_replaceable: true,
            },
            Driver::Worker {
                is_replaceable: false,
            },
        ];
        let now = Instant::now();
        let (life, worker) = Life::new(Phase::Body, LIMITS, drivers[rng.usize(..3)], now);
        let mut world = Self {
            failing_starts: [0, 0, 30, 99][rng.usize(..4)],
            rng,
            life,
            now,
            threads: Vec::new(),
            steps_left: STEPS,
            phases_begun: Vec::new(),
            is_cancelled: false,
            seen,
        };
        world.start(worker);
        world
    }

    /// Returns the incident with which the life has ended.
    fn run(&mut self) -> Option<Incident> {
        for _ in 0..5_000 {
            self.check_duties();
            match self.life.check(self.now) {
                Order::Wait(deadline) => self.wait(deadline.expect("no phase lacks a deadline")),
                Order::Cancel(_) => {
                    assert!(!self.is_cancelled, "work is cancelled once");
                    self.is_cancelled = true;
                    self.seen.timeouts += 1;
                }
                Order::Replace {
                    incident,
                    worker,
                    driver,
                } => self.replace(&incident, worker, driver),
                Order::Restart(worker) => {
                    self.seen.restarts += 1;
                    self.start(worker);
                }
                Order::Finish(incident) => return incident,
            }
        }
        panic!("the life does not end");
    }

    fn check_duties(&self) {
        let duties: Vec<_> = self
            .threads
            .iter()
            .map(|thread| self.life.duty(thread.number))
            .collect();
        let workers = duties
            .iter()
            .filter(|duty| matches!(duty, Duty::Work(_)))
            .count();
        let drivers = duties.iter().filter(|duty| **duty == Duty::Drive).count();
        assert!(workers <= 1 && drivers <= 1, "{duties:?}");
        if self.life.driver() == Driver::Dedicated && workers == 1 {
            assert_eq!(drivers, 1, "the runtime runs for as long as there is work");
        }
    }

    /// Lets one thread move. Time passes only if none can, as on a machine that is not busy.
    fn wait(&mut self, deadline: Instant) {
        assert!(self.now < deadline);
        if self.rng.u8(..100) == 0 {
            self.life.stop();
        }
        if self.rng.u8(..20) == 0 {
            self.wake_a_thread_that_was_left_behind();
        }
        let can_move = |index: &usize| self.can_move(&self.threads[*index]);
        let movers: Vec<_> = (0..self.threads.len()).filter(can_move).collect();
        match self.rng.choice(movers) {
            Some(index) => self.make_a_move(index),
            None => self.now = deadline,
        }
    }

    fn can_move(&self, thread: &Thread) -> bool {
        match thread.state {
            State::Ready => self.life.duty(thread.number) != Duty::Drive,
            State::Hanging => !self.life.is_in_time(thread.number),
            State::Blocked | State::Gone => false,
        }
    }

    /// Whatever it does then, it must change nothing.
    fn wake_a_thread_that_was_left_behind(&mut self) {
        let before = (self.life.phase, self.life.deadline());
        for thread in &mut self.threads {
            if thread.state == State::Blocked && !self.life.is_worker(thread.number) {
                assert!(
                    self.life
                        .begin(thread.number, Work::Body, self.now)
                        .is_err()
                );
                assert!(self.life.hand_over(thread.number).is_err());
                self.life.advance(thread.number, self.now);
                thread.state = State::Gone;
            }
        }
        assert_eq!((self.life.phase, self.life.deadline()), before);
    }

    fn make_a_move(&mut self, index: usize) {
        let thread = &mut self.threads[index];
        let number = thread.number;
        thread.state = State::Ready;
        let Duty::Work(phase) = self.life.duty(number) else {
            thread.state = State::Gone;
            self.is_cancelled &= !self.life.is_worker(number);
            self.life.thread_ended(number, self.now);
            return;
        };

        let is_driving = matches!(self.life.driver(), Driver::Worker { .. });
        let has_begun = thread.phase == Some(phase);
        if !has_begun && is_driving && phase <= Phase::Tasks && self.rng.u8(..4) == 0 {
            let driver = self.life.driver();
            let worker = self.life.hand_over(number).unwrap();
            if phase == Phase::Tasks && self.rng.u8(..100) < self.failing_starts {
                self.life.take_back(number, driver);
                assert_eq!(self.life.duty(number), Duty::Work(phase));
            } else {
                self.start(worker);
            }
        } else if !has_begun {
            thread.phase = Some(phase);
            self.phases_begun.push(phase);
            if phase != Phase::Cleanup {
                self.meet_fate(index);
            }
        } else if phase == Phase::Cleanup && self.steps_left > 0 {
            self.life
                .begin(number, Work::Step(Arc::new(String::new)), self.now)
                .unwrap();
            self.is_cancelled = false;
            self.steps_left -= 1;
            self.meet_fate(index);
        } else {
            self.life.advance(number, self.now);
            self.is_cancelled = false;
        }
    }

    /// Decides what becomes of the work that the thread has just begun.
    fn meet_fate(&mut self, index: usize) {
        let thread = &mut self.threads[index];
        match self.rng.u8(..16) {
            0 | 1 => thread.state = State::Hanging,
            2 | 3 => thread.state = State::Blocked,
            4 => {
                thread.state = State::Gone;
                self.life.thread_exiting(thread.number);
                self.life.stop();
            }
            _ => {}
        }
    }

    fn replace(&mut self, incident: &Incident, worker: ThreadNumber, driver: Option<ThreadNumber>) {
        let Incident::WorkerLost { loss, .. } = incident else {
            panic!("only a lost worker is replaced");
        };
        match loss {
            Loss::Blocked => {
                assert!(
                    self.is_cancelled,
                    "a worker is asked to stop before it is left behind"
                );
                self.seen.blocked += 1;
            }
            Loss::Exited => self.seen.exits += 1,
        }
        self.is_cancelled = false;
        if let Some(driver) = driver {
            self.seen.new_drivers += 1;
            self.start(driver);
        }
        self.start(worker);
    }

    fn start(&mut self, number: ThreadNumber) {
        if self.rng.u8(..100) < self.failing_starts {
            self.life
                .start_failed(number, Error::new("no thread"), self.now);
            self.is_cancelled = false;
        } else {
            self.threads.push(Thread {
                number,
                state: State::Ready,
                phase: None,
            });
        }
    }
}

#[test]
fn every_life_ends_with_each_phase_and_step_done_once_and_in_order() {
    let mut seen = Seen::default();
    for seed in 0..3_000 {
        println!("seed {seed}");
        let mut world = World::new(seed, seen);
        let incident = world.run();
        seen = world.seen;

        let mut phases = world.phases_begun;
        // Only `Cleanup` is begun again, by a worker that carries on with the next step.
        phases.dedup_by(|later, earlier| later == earlier && *later == Phase::Cleanup);
        let in_order = std::iter::successors(Some(Phase::Body), |phase| Some(phase.next()));
        assert!(
            in_order.take(phases.len()).eq(phases.iter().copied()),
            "{phases:?}"
        );

        if let Some(Incident::NoWorker(_)) = incident {
            seen.no_worker += 1;
        } else {
            assert_eq!(phases.last(), Some(&Phase::Shutdown));
            assert_eq!(world.steps_left, 0);
        }
    }
    let Seen {
        timeouts,
        blocked,
        exits,
        new_drivers,
        restarts,
        no_worker,
    } = seen;
    let rarest = [timeouts, blocked, exits, new_drivers, restarts, no_worker]
        .into_iter()
        .min();
    assert!(
        rarest > Some(20),
        "some kind of event hardly occurred: {seen:?}"
    );
}
