//! Seeded work on a project. Children change its files in copies, here and on a runner, while the
//! user edits the same files, answers, lands, undoes and rewinds at random.

mod audit;
mod jobs;

use std::fs::File;
use std::io::Write;

use fastrand::Rng;
use serde_json::{Value, json};

use self::audit::{FILES, Lines};
use super::plot::Plot;
use super::{settle, watch_a_while};
use crate::kit::editor::desk::selected;
use crate::kit::matching::{items, text_of};
use crate::kit::world::World;

pub struct Project<'a> {
    world: &'a mut World,
    seed: u64,
    plot: Plot,
    /// For what depends on the order of events, so that a seed keeps its jobs.
    whim: Rng,
    lines: Lines,
    /// For the report of a failure.
    story: Vec<String>,
}

impl<'a> Project<'a> {
    pub async fn begin(world: &'a mut World, seed: u64) -> Self {
        let lines = Lines::commit(&world.sandbox).await;
        world.new_session().await;
        let mut plot = Plot::new(seed);
        Self { world, seed, whim: plot.rng.fork(), plot, lines, story: Vec::new() }
    }

    pub async fn play(&mut self, turns: usize) {
        for _ in 0..turns {
            self.start_a_turn().await;
            while !self.watch().await {
                if self.whim.u8(..40) == 0 {
                    self.note("cancel");
                    let session = self.world.session().await;
                    self.world.editor().await.cancel(&session);
                }
            }
            self.note_the_answer().await;
            self.check_lines();
            self.edit_sometimes();
        }
    }

    /// `kill -9` in the middle of a turn. The next process has the same session.
    pub async fn crash(&mut self) {
        self.start_a_job().await;
        for _ in 0..self.whim.usize(..12) {
            self.watch().await;
        }
        self.note("kill");
        let mut editor = self.world.editors.pop().unwrap();
        editor.kill().await;
        assert_eq!(editor.finish().await, Vec::<String>::new(), "{}", self.place());
        self.lines.check_the_users(&self.world.sandbox, &self.place());
        let (session, cwd) = (&self.world.session, &self.world.sandbox.workspace);
        let params = json!({"sessionId": session, "cwd": cwd, "mcpServers": []});
        self.world.call("session/load", params).await;
        self.check_lines();
    }

    /// The user drops what has not landed, and deletes the chat.
    pub async fn end(mut self) {
        for command in ["/stop all", "/discard all"] {
            self.say(command).await;
            self.world.end_of_turn().await;
            settle(self.world, self.seed, |_| {}).await;
        }
        self.check_lines();
        for task in self.tasks().await {
            self.count(&format!("task {}", text_of(&task["status"])));
        }
        // A far end that is too slow in tidying up is killed, and leaves that to the next one.
        if audit::has_far_copy(&self.world.sandbox).await {
            let call = json!({"agent": "general", "prompt": self.plot.cue("say No.".into()), "runner": "far"});
            self.world
                .editor()
                .await
                .desk
                .send_modify(|it| it.standing_answer = Some("allow".into()));
            self.prompt(format!("call spawn_agent {call}")).await;
            self.world.end_of_turn().await;
            self.world.editor().await.desk.send_modify(|it| it.standing_answer = None);
            self.count("slow far end");
        }
        let (session, place) = (self.world.session().await, self.place());
        self.world.call("session/close", json!({"sessionId": session})).await;
        audit::check_that_nothing_is_left(&self.world.sandbox, &session, &place).await;
        super::forget_the_past(self.world, self.seed).await;
    }

    async fn start_a_turn(&mut self) {
        if let Some(task) = self.tasks().await.iter().find(|it| is_unanswered(it)) {
            self.note("answer to a child");
            let script = jobs::answer(&mut self.plot, &text_of(&task["id"]));
            return self.prompt(script).await;
        }
        let commands =
            ["/undo", "/undo", "/redo", "/rewind", "/rewind 2", "/rewind 3 files", "/rewind undo"];
        match self
            .plot
            .rng
            .choice(commands)
            .filter(|_| !self.story.is_empty() && self.plot.rng.bool())
        {
            Some(command) => self.say(command).await,
            None => self.start_a_job().await,
        }
    }

    async fn start_a_job(&mut self) {
        let (kinds, script) = jobs::any(&mut self.plot);
        kinds.iter().for_each(|kind| self.note(kind));
        self.prompt(script).await;
    }

    async fn prompt(&mut self, script: String) {
        let prompt = self.plot.cue(script);
        self.plot.scripts.drain(..).for_each(|(cue, text)| self.world.model.script(&cue, &text));
        self.say(&prompt).await;
    }

    async fn say(&mut self, text: &str) {
        self.story.push(text.into());
        self.world.say(text).await;
    }

    /// Says whether the turn has ended.
    async fn watch(&mut self) -> bool {
        let has_ended = watch_a_while(self.world, &mut self.whim, self.seed).await;
        while let Some(prompt) = self.world.editor().await.view(|it| it.open_prompt().cloned()) {
            let tool = text_of(&prompt.params["toolCall"]["_meta"]["coddy"]["tool"]);
            self.edit_sometimes();
            // A yes to a rewind's question would give up the user's own edit.
            let option =
                if tool == "rewind" || self.whim.u8(..6) == 0 { "reject" } else { "allow" };
            if option == "allow" && tool == "land" {
                self.lines.approve(&prompt.params.to_string());
            }
            self.note(&format!("{option} {tool}"));
            self.world.editor().await.respond(&prompt, &selected(option));
        }
        has_ended
    }

    /// Only between turns and while a prompt is open: a write in the very moment of a rename is
    /// lost with any program.
    fn edit_sometimes(&mut self) {
        if self.whim.bool() {
            let (file, line) = (FILES[self.whim.usize(..FILES.len())], self.plot.name("mine"));
            let path = self.world.sandbox.workspace.join(file);
            File::options()
                .append(true)
                .open(path)
                .unwrap()
                .write_all(format!("{line}\n").as_bytes())
                .unwrap();
            self.lines.users.push((file, line));
            self.note(&format!("edit of {file}"));
        }
    }

    async fn note_the_answer(&mut self) {
        let editor = self.world.editor().await;
        let answer = editor.view(|view| view.text("agent_message_chunk", editor.seen_before));
        self.story.push(format!("> {answer}"));
    }

    fn check_lines(&mut self) {
        let (sandbox, place) = (&self.world.sandbox, self.place());
        self.lines.check_the_users(sandbox, &place);
        let (came, went) = self.lines.check_the_childrens(sandbox, &place);
        (0..came).for_each(|_| self.count("line landed"));
        (0..went).for_each(|_| self.count("line taken back"));
    }

    async fn tasks(&mut self) -> Vec<Value> {
        let session = self.world.session().await;
        self.world.call("_coddy/tasks/list", json!({"sessionId": session})).await;
        items(&self.world.response["result"]["tasks"]).to_vec()
    }

    fn note(&mut self, what: &str) {
        self.story.push(what.into());
        self.count(what);
    }

    fn count(&mut self, what: &str) {
        *self.world.tally.entry(what.into()).or_default() += 1;
    }

    fn place(&self) -> String {
        format!("seed {}, after {:#?}", self.seed, self.story)
    }
}

fn is_unanswered(task: &Value) -> bool {
    task["status"] == "needs_input" && task["agent"]["answered_in"].is_null()
}
