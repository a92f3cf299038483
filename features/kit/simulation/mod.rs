//! Seeded runs in which models, providers and the user all act at random.
//!
//! A seed fixes what each of them tries. The order in which their acts meet is the machine's.

pub mod audit;
pub mod crash;
pub mod history;
mod plot;
pub mod project;
pub mod workflow;

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use coddy_store::{Bundle, Sessions};
use fastrand::Rng;
use serde_json::{Value, json};

use super::editor::desk::selected;
use super::editor::view::View;
use super::linger::Linger;
use super::matching::{items, text_of};
use super::sandbox;
use super::wait::within_deadline;
use super::world::World;
use plot::{Plot, Powers, ROLES};

const SLOTS: usize = 3;
/// For states that no update announces.
const LOOK_EVERY: Duration = Duration::from_millis(10);

/// How often each thing happened, which shows that the runs were no easy ones.
pub type Tally = BTreeMap<String, usize>;

/// `CODDY_RUNS` replaces the count and `CODDY_SEED` the first seed.
pub fn seeds(first: u64, count: u64) -> Range<u64> {
    let given = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect(name));
    let first = given("CODDY_SEED").unwrap_or(first);
    first..first + given("CODDY_RUNS").unwrap_or(count)
}

/// One session, from its first prompt to its audit.
pub struct Run<'a> {
    world: &'a mut World,
    seed: u64,
    plot: Plot,
    linger: Linger,
    /// The titles of the prompts that the user allowed.
    consents: Vec<String>,
    powers: Powers,
}

impl<'a> Run<'a> {
    pub async fn begin(world: &'a mut World, seed: u64) -> Self {
        for (name, fields, _) in ROLES {
            let file = world.sandbox.home.join(format!("agents/{name}.md"));
            sandbox::write(&file, &format!("---\ndescription: A role.\n{fields}\n---\nAct.\n"));
        }
        world.sandbox.configure(json!({
            "subagents": {"max_concurrent": SLOTS, "max_depth": 2},
            "tools": {"background": {"max_concurrent": SLOTS}},
        }));
        let linger = Linger::install(&world.sandbox).await;
        let (plot, consents) = (Plot::new(seed), Vec::new());
        let mut run = Self { world, seed, plot, linger, consents, powers: Powers::ALL };
        run.set_patience(1_000, 2);
        run.world.new_session().await;
        let (mode, powers) =
            [("bypass", Powers::ALL), ("accept_edits", Powers::EDITING), ("ask", Powers::ASKING)]
                [run.plot.rng.usize(..3)];
        run.set("permission_mode", mode).await;
        run.powers = powers;
        if run.plot.rng.u8(..5) == 0 {
            run.set("mode", "plan").await;
            run.powers = powers.within(Powers::PLANNING);
        }
        run
    }

    /// The user prompts a few times, answers or dismisses what is asked, and stops things.
    pub async fn play(&mut self) {
        for _ in 0..self.plot.rng.usize(1..=2) {
            self.prompt_at_random().await;
            while !self.watch_a_while().await {
                match self.plot.rng.u8(..6) {
                    0 => self.cancel().await,
                    1 => self.stop_a_task().await,
                    _ => {}
                }
            }
        }
        if self.plot.rng.u8(..3) == 0 {
            self.world.say("/stop all").await;
        }
        self.settle().await;
    }

    async fn prompt_at_random(&mut self) {
        let prompt = self.plot.part(self.powers, 0);
        self.prompt(&prompt).await;
    }

    async fn prompt(&mut self, prompt: &str) {
        self.plot.scripts.push(("^[From agent".into(), "say Noted.".into()));
        self.plot.scripts.drain(..).for_each(|(cue, text)| self.world.model.script(&cue, &text));
        self.world.editor().await.turn = None;
        self.world.say(prompt).await;
    }

    /// A turn that plays `script` to its end.
    async fn turn(&mut self, script: String) {
        let prompt = self.plot.cue(script);
        self.prompt(&prompt).await;
        self.world.end_of_turn().await;
    }

    async fn watch_a_while(&mut self) -> bool {
        let has_ended = watch_a_while(self.world, &mut self.plot.rng, self.seed).await;
        answer_prompts(self.world, &mut self.plot.rng, &mut self.consents);
        has_ended
    }

    async fn cancel(&mut self) {
        let session = self.world.session().await;
        self.world.editor().await.cancel(&session);
    }

    async fn stop_a_task(&mut self) {
        let tasks = self.tasks().await;
        if let Some(task) = self.plot.rng.choice(&tasks) {
            let params = json!({"sessionId": task["session_id"], "taskId": task["id"]});
            self.world.call("_coddy/tasks/stop", params).await;
        }
    }

    /// Of the chat and all its descendants.
    async fn tasks(&mut self) -> Vec<Value> {
        items(&self.ask("_coddy/tasks/list", json!({})).await["tasks"]).to_vec()
    }

    async fn settle(&mut self) {
        let Self { world, seed, plot, consents, .. } = self;
        settle(world, *seed, |world| answer_prompts(world, &mut plot.rng, consents)).await;
    }

    /// Short limits make things time out. Long ones let a check pass on a slow machine.
    fn set_patience(&mut self, for_a_model_ms: u64, for_a_task_seconds: u64) {
        self.world.sandbox.configure(json!({
            "agent": {"llm_stream_idle_timeout_ms": for_a_model_ms},
            "tools": {"background": {"max_timeout_seconds": for_a_task_seconds, "max_command_seconds": for_a_task_seconds}},
        }));
    }

    async fn set(&mut self, option: &str, value: &str) {
        self.ask("session/set_config_option", json!({"configId": option, "value": value})).await;
    }

    /// The result of a request about the run's session.
    async fn ask(&mut self, method: &str, mut params: Value) -> Value {
        params["sessionId"] = self.world.session().await.into();
        self.world.call(method, params).await;
        self.world.response["result"].take()
    }

    fn chat(&self) -> Bundle {
        let id = self.world.session.as_ref().unwrap().parse().unwrap();
        Sessions::at(self.world.sandbox.home.join("sessions")).chat(id)
    }

    fn count(&mut self, what: &str, kind: &Value) {
        *self.world.tally.entry(format!("{what} {}", text_of(kind))).or_default() += 1;
    }

    /// Closes the session, and drops what the kit remembers of it.
    pub async fn end(mut self) {
        self.ask("session/close", json!({})).await;
        self.linger.gone().await;
        forget_the_past(self.world, self.seed).await;
    }
}

/// Waits for some updates or a prompt, and says whether the turn has ended.
async fn watch_a_while(world: &mut World, rng: &mut Rng, seed: u64) -> bool {
    let editor = world.editor().await;
    let (turn, seen) = (editor.turn.unwrap(), editor.view(|view| view.updates.len()));
    let enough = seen + rng.usize(1..=12);
    let has_ended = |view: &View| view.responses.contains_key(&turn);
    let is_due = |view: &View| view.updates.len() >= enough || view.open_prompt().is_some();
    let what = format!("the turn of seed {seed}");
    editor.until(&what, |view| (has_ended(view) || is_due(view)).then(|| has_ended(view))).await
}

fn answer_prompts(world: &mut World, rng: &mut Rng, consents: &mut Vec<String>) {
    let editor = world.editors.last().unwrap();
    while let Some(prompt) = editor.view(|view| view.open_prompt().cloned()) {
        let option = if rng.u8(..3) == 0 { "reject" } else { "allow" };
        consents.extend((option == "allow").then(|| prompt.title()));
        *world.tally.entry(format!("answer {option}")).or_default() += 1;
        editor.respond(&prompt, &selected(option));
    }
}

/// Waits until no turn and no task runs.
async fn settle(world: &mut World, seed: u64, mut meanwhile: impl FnMut(&mut World)) {
    let mut ticks = tokio::time::interval(LOOK_EVERY);
    within_deadline(&format!("the work of seed {seed} to end"), async {
        loop {
            world.call("_coddy/sessions/busy", json!({"sessionId": world.session})).await;
            if world.response["result"]["sessions"] == json!([]) {
                break;
            }
            meanwhile(world);
            ticks.tick().await;
        }
    })
    .await;
}

async fn forget_the_past(world: &mut World, seed: u64) {
    world.editor().await.desk.send_modify(|desk| desk.view.forget_the_past());
    world.model.state.send_modify(|state| {
        assert!(state.faults.is_empty(), "seed {seed}: {:?}", state.faults);
        state.forget_the_past();
    });
}
