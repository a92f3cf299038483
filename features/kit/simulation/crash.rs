//! `kill -9` in the middle of a run, and what the next process must find.

use std::collections::BTreeSet;

use coddy_store::{Bundle, TaskRecord, TaskStatus};
use serde_json::{Value, json};

use super::Run;
use crate::kit::editor::view::View;
use crate::kit::matching::text_of;

impl Run<'_> {
    pub async fn crash(&mut self) {
        self.prompt_at_random().await;
        for _ in 0..self.plot.rng.usize(..5) {
            self.watch_a_while().await;
        }
        let mut editor = self.world.editors.pop().unwrap();
        editor.kill().await;
        assert_eq!(editor.finish().await, Vec::<String>::new(), "seed {}", self.seed);
        self.linger.gone().await;
        self.check_deeds();

        self.set_patience(0, 3600);
        self.world.model.state.send_modify(|state| state.scripts.clear());
        let chat = self.chat();
        self.load(&chat).await;
        let (seen, replayed) = (editor.view(shown), self.world.editor().await.view(shown));
        let missing: Vec<_> = seen.difference(&replayed).collect();
        assert!(missing.is_empty(), "seed {}: the replay lacks {missing:?}", self.seed);
        *self.world.tally.entry("thing shown".into()).or_default() += seen.len();
        self.resume_orphans(&chat).await;
    }

    /// A session and all below it.
    async fn load(&mut self, bundle: &Bundle) {
        let cwd = &self.world.sandbox.workspace;
        let params = json!({"sessionId": bundle.id(), "cwd": cwd, "mcpServers": []});
        self.world.call("session/load", params).await;
        for child in bundle.children().iter().filter(|child| child.exists()) {
            Box::pin(self.load(child)).await;
        }
    }

    /// Each parent is told to resume its own.
    async fn resume_orphans(&mut self, chat: &Bundle) {
        let tasks = |chat: &Bundle| chat.task_tree().into_iter().map(|(_, task)| task);
        let succeeded = || tasks(chat).filter(|task| task.status == TaskStatus::Succeeded).count();
        let (before, mut orphans) = (succeeded(), 0);
        let script = self.resuming_script(chat, &mut orphans);
        self.turn(script).await;
        let results = self.last_request_of_the_chat().results();
        assert_eq!(succeeded() - before, orphans, "seed {}: {results:#?}", self.seed);
    }

    fn resuming_script(&mut self, parent: &Bundle, orphans: &mut usize) -> String {
        let is_orphan = |task: &TaskRecord| task.status == TaskStatus::Orphaned;
        let mut replies = Vec::new();
        for task in parent.tasks().records().into_iter().filter(is_orphan) {
            let Some(run) = task.agent else { continue };
            let child = parent.child(run.session_id);
            let kind = if child.has_messages() { "resumed" } else { "resumed before its start" };
            self.count("orphan", &json!(kind));
            *orphans += 1;
            let script = self.resuming_script(&child, orphans);
            let prompt = self.plot.cue(script);
            let call = json!({"resume": task.id, "prompt": prompt, "description": "chore", "timeout_seconds": 600});
            replies.push(format!("call spawn_agent {call}"));
        }
        replies.join("\n")
    }
}

/// The model's words, the calls, and the ends of calls that an editor has been shown.
fn shown(view: &View) -> BTreeSet<String> {
    let text = view.text("agent_message_chunk", 0);
    let words = text.split("word-").skip(1).filter_map(|rest| Some(rest.split_once('x')?.0.into()));
    let id = |call: &Value| text_of(&call["toolCallId"]);
    let calls = view.cards.iter().filter(|card| !card.is_relayed());
    let ends = calls.clone().filter(|card| !card.is_open());
    let ends = ends.map(|card| format!("{} {}", id(&card.call), card.call["status"]));
    words.chain(calls.map(|card| id(&card.call))).chain(ends).collect()
}
