//! Seeded sessions with a troubled past, which every strict server then has to accept.

use std::fs;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::kit::matching::{items, text_of};
use crate::kit::model::State;
use crate::kit::picture;
use crate::kit::wait::until;
use crate::kit::world::World;

/// Where a reply is when it is cancelled, killed or cut.
const BEGINNINGS: [&str; 6] = [
    "nothing",
    "think Hm.",
    "say Half a",
    "think Hm.\nand say Half a",
    "think Hm.\nand call glob {\"pattern\": \"*\"}",
    "think Hm.\nand call glob {\"pattern\": \"*\"}\nthink Next.",
];
const ROUNDS: [&str; 6] = [
    "call glob {\"pattern\": \"*.a\"}",
    "think One.\nand call glob {\"pattern\": \"*.b\"}\nand think Two.\nand call glob {\"pattern\": \"*.c\"}",
    "think Look.\nand say Looking.\nand call read {\"path\": \"missing\"}",
    "say First.\nand think Then.\nand call glob {\"pattern\": \"*.d\"}",
    "think Slip.\nand call glob {\"pattern\": ",
    "think Guess.\nand call no.such/tool {}",
];
/// Its server has only the rules that all share.
const LAX_MODEL: &str = "relay/lax";
/// What the lax model calls its calls, as Kimi, a gateway and a server that never counts past 0 do.
const FOREIGN_IDS: [&str; 3] = [
    "functions.glob:0",
    "call_0123456789012345678901234567890123456789|fc_0123456789012345678901234567890123456789",
    "call_0",
];
/// The first three are files of the workspace too.
const IMAGES: [(&str, &str); 5] = [
    ("small", "png 40x30"),
    ("tall", "png 12x9000"),
    ("broken", "png 300x300"),
    ("huge", "noisy png 2000x2000"),
    ("many", "png 2100x8"),
];

pub struct History<'a> {
    world: &'a mut World,
    seed: u64,
    rng: Rng,
    /// What has happened, for the report of a failure.
    story: Vec<String>,
}

impl<'a> History<'a> {
    pub async fn begin(world: &'a mut World, seed: u64) -> Self {
        for (kind, description) in &IMAGES[..3] {
            let mut file = picture::png(description).unwrap();
            if *kind == "broken" {
                file.truncate(file.len() / 2);
            }
            fs::write(world.sandbox.workspace.join(format!("{kind}.png")), file).unwrap();
        }
        world.model.script("^<task>", "say Notes.");
        world.new_session().await;
        Self { world, seed, rng: Rng::with_seed(seed), story: Vec::new() }
    }

    pub async fn play(mut self) {
        let mut models = self.world.sandbox.listed_models();
        self.choose("model", &models).await;
        for _ in 0..self.rng.usize(3..=9) {
            match self.rng.u8(..14) {
                0 | 1 => self.work().await,
                2 | 3 => self.interrupt().await,
                4 => self.leave_a_call_waiting().await,
                5 => self.cut().await,
                6 => self.compact().await,
                7 | 8 => self.choose("model", &models).await,
                9 => self.choose("mode", &["agent".into(), "plan".into()]).await,
                10 => self.restart(false).await,
                _ => self.show_images().await,
            }
            self.check();
        }
        self.rng.shuffle(&mut models);
        for model in models {
            self.choose("model", &[model]).await;
            let script = "think Well.\nand call glob {\"pattern\": \"*\"}\nsay Accepted.";
            self.prompt(script, Vec::new()).await;
            let end = self.world.end_of_turn().await.unwrap();
            self.check();
            let editor = self.world.editor().await;
            let answer = editor.view(|view| view.text("agent_message_chunk", editor.seen_before));
            let is_accepted =
                end["result"]["stopReason"] == "end_turn" && answer.contains("Accepted.");
            assert!(is_accepted, "{}\n{end}\n{answer}", self.report());
        }
        self.world.call("session/close", json!({"sessionId": self.world.session})).await;
        self.world.editor().await.desk.send_modify(|desk| desk.view.forget_the_past());
        self.world.model.state.send_modify(State::forget_the_past);
    }

    /// A request that coddy mended after a refusal counts too: the first try has to be right.
    fn check(&self) {
        let faults = self.world.model.state.borrow().faults.join("\n");
        assert!(faults.is_empty(), "{}\n{faults}", self.report());
    }

    fn report(&self) -> String {
        format!("seed {}:\n  {}", self.seed, self.story.join("\n  "))
    }

    fn note(&mut self, kind: &str, detail: &str) {
        *self.world.tally.entry(kind.to_owned()).or_default() += 1;
        self.story.push(format!("{kind} {}", detail.replace('\n', " / ")));
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    async fn prompt(&mut self, script: &str, mut blocks: Vec<Value>) {
        self.world.errands += 1;
        let text = format!("Errand {}.", self.world.errands);
        // The server knows its words by their text, so no two turns share any.
        let signed = |line: &str| match line.trim_start_matches("and ").split(' ').next() {
            Some("say" | "think") => format!("{line} ({})\n", self.world.errands),
            _ => format!("{line}\n"),
        };
        let script = format!("{script}\nsay Over.\nagain 5 times");
        self.world.model.script(&text, &script.lines().map(signed).collect::<String>());
        blocks.insert(0, json!({"type": "text", "text": text}));
        self.world.prompt(blocks.into()).await;
    }

    async fn turn(&mut self, kind: &str, script: &str, blocks: Vec<Value>) {
        self.note(kind, script);
        self.prompt(script, blocks).await;
        self.world.end_of_turn().await;
    }

    async fn work(&mut self) {
        let id = self.pick(&FOREIGN_IDS);
        let mut rounds = vec![self.pick(&ROUNDS).to_owned(), self.pick(&ROUNDS).to_owned()];
        if self.rng.u8(..3) == 0 {
            self.set("model", LAX_MODEL).await;
            rounds.push(format!("call glob as {id} {{\"pattern\": \"*.e\"}}"));
        }
        rounds.push("think Enough.\nand say Worked.".into());
        self.turn("work", &rounds.join("\n"), Vec::new()).await;
    }

    async fn cut(&mut self) {
        let beginning = self.pick(&BEGINNINGS);
        let end = self.pick(&["hang up", "run out of tokens", "nothing"]);
        self.turn("cut", &format!("{beginning}\nand {end}"), Vec::new()).await;
    }

    async fn interrupt(&mut self) {
        let (beginning, stalls) = (self.pick(&BEGINNINGS), self.world.model.state.borrow().stalls);
        self.note("stall", beginning);
        self.prompt(&format!("{beginning}\nand stall"), Vec::new()).await;
        until(&self.world.model.state, &self.report(), |state| {
            (state.stalls > stalls || !state.faults.is_empty()).then_some(())
        })
        .await;
        self.check();
        if beginning.contains("Half") {
            let editor = self.world.editor().await;
            let start = editor.seen_before;
            editor
                .until("the text", |view| view.text("agent_message_chunk", start).find("Half"))
                .await;
        }
        self.stop().await;
    }

    async fn leave_a_call_waiting(&mut self) {
        self.note("waiting call", "");
        let script = "think Run.\nand call glob {\"pattern\": \"*\"}\nand call run_command {\"command\": \"touch made\"}";
        self.prompt(script, Vec::new()).await;
        let editor = self.world.editor().await;
        let turn = editor.turn.unwrap();
        // Plan mode refuses the call, and the turn goes on to its end.
        let waits = editor.until("a prompt", |view| {
            (view.open_prompt().is_some() || view.responses.contains_key(&turn)).then_some(())
        });
        waits.await;
        self.stop().await;
    }

    async fn stop(&mut self) {
        if self.rng.u8(..3) == 0 {
            return self.restart(true).await;
        }
        self.note("cancel", "");
        let session = self.world.session().await;
        self.world.editor().await.cancel(&session);
        self.world.end_of_turn().await;
    }

    async fn restart(&mut self, is_killed: bool) {
        self.note(if is_killed { "kill" } else { "restart" }, "");
        let mut editor = self.world.editors.pop().unwrap();
        if is_killed {
            editor.kill().await;
        }
        let faults = editor.finish().await;
        assert!(faults.is_empty(), "{}\n{faults:?}", self.report());
        let (session, cwd) = (&self.world.session, &self.world.sandbox.workspace);
        let params = json!({"sessionId": session, "cwd": cwd, "mcpServers": []});
        self.world.call("session/load", params).await;
    }

    async fn compact(&mut self) {
        self.note("compaction", "");
        self.world.say("/compact").await;
        self.world.end_of_turn().await;
    }

    /// A model also gets one of the reasoning levels that are offered for it, or keeps its default.
    async fn choose(&mut self, option: &str, values: &[String]) {
        let value = self.pick(values);
        self.set(option, &value).await;
        let options = items(&self.world.response["result"]["configOptions"]);
        let reasoning = options.iter().filter(|option| option["id"] == "reasoning");
        let levels: Vec<_> = reasoning
            .flat_map(|it| items(&it["options"]))
            .map(|it| text_of(&it["value"]))
            .collect();
        // Apart, so that a new level in the table changes nothing else that a seed does.
        let mut rng = self.rng.fork();
        if let Some(level) = rng.choice(levels).filter(|_| option == "model" && rng.bool()) {
            self.set("reasoning", &level).await;
        }
    }

    async fn set(&mut self, option: &str, value: &str) {
        self.note(option, value);
        let params = json!({"sessionId": self.world.session, "configId": option, "value": value});
        self.world.call("session/set_config_option", params).await;
    }

    async fn show_images(&mut self) {
        let index = self.rng.usize(..IMAGES.len());
        let (kind, description) = IMAGES[index];
        let label = format!("{kind} image");
        if index < 3 && self.rng.bool() {
            let script = format!(
                "think See.\nand call read {{\"path\": \"{kind}.png\"}}\nand call glob {{\"pattern\": \"*\"}}"
            );
            return self.turn(&label, &script, Vec::new()).await;
        }
        let mut data = picture::expand(&format!("{{{description}}}"));
        if kind == "broken" {
            data.truncate(data.len() / 8 * 4);
        }
        // Editors name the type after the file's name.
        let media_type = self.pick(&["image/png", "image/png", "image/jpeg"]);
        let image = |data: &str| json!({"type": "image", "mimeType": media_type, "data": data});
        let mut blocks = vec![image(&data)];
        if kind == "many" {
            blocks.extend(vec![image(&picture::expand("{png 8x8}")); self.pick(&[21, 105])]);
        }
        self.turn(&label, "say Seen.", blocks).await;
    }
}
