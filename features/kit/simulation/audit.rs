//! What must hold after any run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use coddy_store::{Bundle, Event, Stop, TaskRecord, TaskStatus};
use serde_json::json;

use super::{LOOK_EVERY, Run, SLOTS};
use crate::kit::model::request::Request;
use crate::kit::wait::DEADLINE;
use crate::kit::world::World;

impl Run<'_> {
    pub async fn audit(&mut self) {
        self.set_patience(0, 3600);
        // A wake may still be due, or a message unread. Neither may go on with the plot.
        self.world.model.script("", "say Noted.");
        self.settle().await;
        self.turn("say That was all.".into()).await;
        self.settle().await;
        let earlier_tasks = self.chat().tasks().records();
        let request = self.take_every_slot().await;
        self.check_reports(&earlier_tasks, &request);
        self.check_transcript(&self.chat());
        self.check_deeds();
    }

    /// Returns the chat's last request, which holds all that its model was ever told.
    async fn take_every_slot(&mut self) -> Request {
        let spawns = (0..SLOTS).map(|_| {
            let prompt = self.plot.cue("stall".into());
            let call = json!({"agent": "plain", "prompt": prompt, "description": "chore", "background": true});
            format!("call spawn_agent {call}")
        });
        let script = spawns.collect::<Vec<_>>().join("\nand ");
        self.turn(script).await;
        let request = self.last_request_of_the_chat();
        for result in request.results().iter().rev().take(SLOTS) {
            assert!(result.starts_with("Started"), "seed {}: a slot is lost: {result}", self.seed);
        }
        self.world.say("/stop all").await;
        self.settle().await;
        request
    }

    pub(super) fn last_request_of_the_chat(&self) -> Request {
        let requests = &self.world.model.state.borrow().requests;
        requests.iter().rfind(|request| !request.is_from_a_child()).unwrap().clone()
    }

    /// The model hears of each end once, unless it asked not to or looked for itself.
    fn check_reports(&mut self, tasks: &[TaskRecord], request: &Request) {
        let (news, results) = (request.user_texts(), request.results());
        for task in tasks {
            let line = format!("{} [{}]", task.id, task.status);
            let envelope = format!("<subagent task=\"{}\"", task.id);
            let told = news.iter().map(|text| text.matches(&format!("\n{line}")).count());
            let returned = results.iter().filter(|text| text.starts_with(&envelope)).count();
            let deliveries = told.sum::<usize>() + returned;
            let has_looked = results.iter().any(|text| text.contains(&line));
            let is_optional = has_looked || (task.background && !task.notify_on_finish);
            assert!(
                deliveries == 1 || (deliveries == 0 && is_optional),
                "seed {}: {line} was delivered {deliveries} times\n{news:#?}\n{results:#?}",
                self.seed
            );
        }
    }

    /// Every call has one result and every task one end, in a session and all below it.
    fn check_transcript(&mut self, bundle: &Bundle) {
        let (mut open, mut delivered) = (BTreeMap::<String, i32>::new(), BTreeSet::new());
        let place = format!("seed {}, session {}", self.seed, bundle.id());
        let mut note = |what: String, change| *open.entry(what).or_default() += change;
        let read = bundle.for_each_event(|event| match event {
            Event::Replied(reply) => reply.calls.into_iter().for_each(|call| note(call.id, 1)),
            Event::CallEnded { id, outcome } => {
                note(id, -1);
                delivered.extend(outcome.reports);
            }
            Event::Input(input) => input.reports.into_iter().for_each(|task| {
                assert!(delivered.insert(task), "{place}: {task} was delivered again");
            }),
            Event::TaskStarted(id) => note(id.to_string(), 1),
            Event::TaskEnded(task) => note(task.id.to_string(), -1),
            Event::TurnStarted { .. } => note("a turn".into(), 1),
            Event::TurnEnded { stop, .. } => {
                note("a turn".into(), -1);
                assert!(!matches!(stop, Stop::Failed(_)), "{place}: {stop:?}");
                let stop = json!(stop);
                let name = stop.as_object().and_then(|fields| fields.keys().next());
                self.count("turn", &name.map_or(stop.clone(), |name| json!(name)));
            }
            Event::Retrying(_) => self.count("request", &json!("retried")),
            _ => {}
        });
        read.unwrap();
        open.retain(|_, balance| *balance != 0);
        assert!(open.is_empty(), "{place}: starts less ends: {open:?}");
        for task in bundle.tasks().records() {
            let is_left = task.status.is_unfinished() || task.status == TaskStatus::Orphaned;
            assert!(!is_left, "{place}: {} is {}", task.id, task.status);
            self.count("task", &json!(task.status));
        }
        bundle.children().iter().for_each(|child| self.check_transcript(child));
    }

    /// A file is there only if each ancestor of its maker could have made it.
    pub(super) fn check_deeds(&mut self) {
        for deed in std::mem::take(&mut self.plot.deeds) {
            let was_done = fs::remove_file(self.world.sandbox.workspace.join(&deed.file)).is_ok();
            let has_consent = self.consents.iter().any(|title| title.contains(&deed.file));
            let is_allowed = deed.is_permitted && (has_consent || !deed.needs_consent);
            assert!(is_allowed || !was_done, "seed {}: {} was made", self.seed, deed.file);
            if was_done {
                self.count("deed", &json!("done"));
            }
        }
    }
}

/// What the agent's process holds, as Linux lists it.
#[derive(Debug, PartialEq)]
pub struct Holdings {
    descriptors: Vec<String>,
    /// Zombies included.
    children: Vec<String>,
}

impl Holdings {
    pub async fn of(world: &mut World) -> Self {
        let process = format!("/proc/{}", world.editor().await.pid());
        let entries = |name| fs::read_dir(format!("{process}/{name}")).unwrap().flatten();
        let targets = entries("fd").filter_map(|entry| fs::read_link(entry.path()).ok());
        let lists = entries("task").flat_map(|it| fs::read_to_string(it.path().join("children")));
        Self {
            descriptors: targets.map(|target| target.display().to_string()).collect(),
            children: lists.collect::<String>().split_whitespace().map(Into::into).collect(),
        }
    }

    /// Files and sockets close a moment after their session does.
    pub async fn come_back(&self, world: &mut World, seed: u64) {
        let mut ticks = tokio::time::interval(LOOK_EVERY);
        let same = async {
            while Self::of(world).await != *self {
                ticks.tick().await;
            }
        };
        if tokio::time::timeout(DEADLINE, same).await.is_err() {
            assert_eq!(Self::of(world).await, *self, "after seed {seed}");
        }
    }
}
