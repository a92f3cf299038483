//! A script on a thread of its own, moved on one settled step at a time.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::guard::Guard;
use crate::limits::{MAX_CHECK_TIME, MAX_CPU_TIME, MAX_STACK_BYTES};
use crate::realm::{self, Launch};
use crate::source::Source;
use crate::{Meta, ScriptError, Step, StepId};

#[derive(Clone, Debug, PartialEq)]
pub struct Settled {
    pub id: StepId,
    /// An error is thrown in the script, at the line that asked for the step.
    pub result: Result<Value, String>,
    /// What `budget.spent()` gives from now on.
    pub spent: u64,
}

#[derive(Debug, Default, PartialEq)]
pub struct Advance {
    pub requests: Vec<Request>,
    /// With an end, steps that are still pending are no longer wanted.
    pub end: Option<Result<Value, ScriptError>>,
}

#[derive(Clone, Debug, PartialEq)]
#[allow(clippy::large_enum_variant, reason = "most requests are steps")]
pub enum Request {
    Phase(String),
    Log(String),
    /// A line of the log that tells of an error which did not end the script.
    Error(String),
    Step {
        id: StepId,
        line: Option<u32>,
        /// Which call of `workflow()` its script runs in, from 1. 0 is the run's own script.
        caller: u64,
        step: Step,
    },
}

/// Compiles a script, and evaluates only its `meta`.
pub fn check(name: &str, source: &str) -> Result<Meta, ScriptError> {
    let source = Source::new(name, source);
    let compile = move || {
        let guard = Guard::new(MAX_CHECK_TIME, Arc::default());
        let context = guard.context().map_err(|error| broken(&source.name, error))?;
        context.with(|ctx| source.compile(&ctx, 0).map(|(meta, _)| meta))
    };
    let thread = script_thread().spawn(compile).map_err(|error| broken(name, error))?;
    thread.join().unwrap_or_else(|_| Err(broken(name, CRASHED)))
}

/// Dropping it interrupts the script.
pub struct Machine {
    name: String,
    settled: mpsc::Sender<Settled>,
    /// Holds one answer for each that is owed.
    answers: UnboundedReceiver<Advance>,
    owed: usize,
    /// What a cancelled `advance` had already received.
    gathered: Advance,
    abandoned: Arc<AtomicBool>,
}

impl Machine {
    /// Starts the script. The first `advance` gives what it asks for at the outset.
    pub fn start(name: &str, source: &str, args: Option<Value>, budget_total: Option<u64>) -> Self {
        let launch = Launch { source: Source::new(name, source), args, budget_total };
        Self::launch(launch, MAX_CPU_TIME)
    }

    pub(crate) fn launch(launch: Launch, cpu_time: Duration) -> Self {
        let name = launch.source.name.clone();
        let (settled, inbox) = mpsc::channel();
        let (outbox, answers) = unbounded_channel();
        let abandoned = Arc::<AtomicBool>::default();
        let flag = abandoned.clone();
        let spawned = script_thread().spawn(move || {
            let last = realm::run(launch, &Guard::new(cpu_time, flag), |advance| {
                outbox.send(advance).ok()?;
                inbox.recv().ok()
            });
            outbox.send(last).ok();
        });
        let end = spawned.err().map(|error| Err(broken(&name, error)));
        let gathered = Advance { requests: Vec::new(), end };
        Self { name, settled, answers, owed: 1, gathered, abandoned }
    }

    /// Runs the script until it can do no more. Nothing runs between two calls, so the same
    /// results in the same order bring the same requests. If this is cancelled, the next call
    /// gives its requests too. After the end, every call gives that end.
    pub async fn advance(&mut self, settled: Option<Settled>) -> Advance {
        if let Some(settled) = settled {
            // A script that has ended takes nothing more, and its end is on the way.
            self.settled.send(settled).ok();
            self.owed += 1;
        }
        while self.owed > 0 && self.gathered.end.is_none() {
            let answer = self.answers.recv().await.unwrap_or_else(|| Advance {
                requests: Vec::new(),
                end: Some(Err(broken(&self.name, CRASHED))),
            });
            self.owed -= 1;
            self.gathered.end = answer.end;
            if self.gathered.requests.is_empty() {
                self.gathered.requests = answer.requests;
            } else {
                self.gathered.requests.extend(answer.requests);
            }
        }
        let requests = std::mem::take(&mut self.gathered.requests);
        Advance { requests, end: self.gathered.end.clone() }
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.abandoned.store(true, Ordering::Relaxed);
    }
}

const CRASHED: &str = "its thread ended without an answer";

fn script_thread() -> thread::Builder {
    // QuickJS checks the depth only at calls, so the real stack must be larger than its limit.
    thread::Builder::new().name("script".to_owned()).stack_size(2 * MAX_STACK_BYTES)
}

fn broken(name: &str, cause: impl std::fmt::Display) -> ScriptError {
    ScriptError::new(name, None, format!("the script engine failed: {cause}"))
}
