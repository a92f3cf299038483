//! An editor that runs `coddy acp` and checks every line that the agent writes.

pub mod desk;
mod schema;
pub mod view;

use std::process::{ExitStatus, Stdio};

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::Child;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;

use super::sandbox::{CODDY, Sandbox};
use super::wait::{until, within_deadline};
use desk::Desk;
use view::{Card, Prompt, View};

pub struct Editor {
    pub desk: watch::Sender<Desk>,
    /// The id of the latest `session/prompt`.
    pub turn: Option<u64>,
    /// The prompts that were sent during it.
    pub added: Vec<u64>,
    /// How many updates had arrived before the latest prompt or load.
    pub seen_before: usize,
    agent: Child,
    stderr: Option<JoinHandle<String>>,
    last_id: u64,
}

impl Editor {
    pub fn start(sandbox: &Sandbox, flags: &[String]) -> Self {
        let mut command = sandbox.command(CODDY);
        let mut agent = command.arg("acp").args(flags).stdin(Stdio::piped()).spawn().unwrap();
        let (input, mut lines) = mpsc::unbounded_channel::<Vec<u8>>();
        let (workspace, input) = (sandbox.workspace.clone(), Some(input));
        let desk = watch::Sender::new(Desk { workspace, input, ..Desk::default() });

        let mut stdin = agent.stdin.take().unwrap();
        tokio::spawn(async move {
            while let Some(line) = lines.recv().await
                && stdin.write_all(&line).await.is_ok()
            {}
        });
        let (mut stdout, reader) = (BufReader::new(agent.stdout.take().unwrap()), desk.clone());
        tokio::spawn(async move {
            let mut line = Vec::new();
            // A killed agent may leave half a line.
            while stdout.read_until(b'\n', &mut line).await.is_ok() && line.pop() == Some(b'\n') {
                reader.send_modify(|desk| desk.receive(&line));
                line.clear();
            }
            reader.send_modify(|desk| desk.view.ended = true);
        });
        let mut stderr = agent.stderr.take().unwrap();
        let stderr = Some(tokio::spawn(async move {
            let mut bytes = Vec::new();
            stderr.read_to_end(&mut bytes).await.ok();
            String::from_utf8_lossy(&bytes).into_owned()
        }));
        Self { desk, turn: None, added: Vec::new(), seen_before: 0, agent, stderr, last_id: 0 }
    }

    pub fn pid(&self) -> u32 {
        self.agent.id().unwrap()
    }

    pub fn view<T>(&self, read: impl FnOnce(&View) -> T) -> T {
        read(&self.desk.borrow().view)
    }

    /// Fails at once if the agent has broken a rule or has gone.
    pub async fn until<T>(&self, what: &str, mut find: impl FnMut(&View) -> Option<T>) -> T {
        let found = until(&self.desk, what, |Desk { view, .. }| match find(view) {
            None if view.ended || !view.faults.is_empty() => Some(None),
            found => found.map(Some),
        });
        found.await.unwrap_or_else(|| panic!("the agent ended or broke a rule before {what}"))
    }

    /// Sends a request and returns its id.
    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        let id = self.last_id;
        if matches!(method, "session/prompt" | "session/load") {
            self.seen_before = self.view(|view| view.updates.len());
        }
        self.desk.send_modify(|desk| {
            desk.view.sent(id, method, &params);
            desk.send(json!({"id": id, "method": method, "params": params}));
        });
        id
    }

    pub async fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let what = format!("the response to {method}");
        self.until(&what, |view| view.responses.get(&id).cloned()).await
    }

    /// The response to the latest prompt, even if the user is being asked meanwhile.
    pub async fn response_to_turn(&self) -> Value {
        let id = self.turn.expect("a turn");
        self.until("the end of the turn", |view| view.responses.get(&id).cloned()).await
    }

    /// The response to the latest prompt. Fails if the turn waits for the user instead.
    pub async fn end_of_turn(&self) -> Option<Value> {
        let id = self.turn?;
        let end = self.until("the end of the turn", |view| {
            let asks = view.open_prompt().map(|prompt| Err(prompt.title()));
            view.responses.get(&id).cloned().map(Ok).or(asks)
        });
        Some(end.await.unwrap_or_else(|title| panic!("the user is being asked: {title}")))
    }

    pub fn respond(&self, to: &Prompt, response: &Value) {
        self.desk.send_modify(|desk| desk.answer(|each| each.id == to.id, response));
    }

    /// What the Stop button does.
    pub fn cancel(&self, session: &str) {
        self.desk.send_modify(|desk| {
            desk.send(json!({"method": "session/cancel", "params": {"sessionId": session}}));
            desk.answer(|_| true, &desk::cancelled());
        });
    }

    /// Closes the agent's input and waits for it to exit. Only the first call gets its stderr.
    pub async fn quit(&mut self) -> (ExitStatus, String) {
        self.turn = None;
        self.desk.send_modify(|desk| desk.input = None);
        let status = within_deadline("the agent to exit", self.agent.wait()).await.unwrap();
        until(&self.desk, "the end of its output", |desk| desk.view.ended.then_some(())).await;
        let stderr = match self.stderr.take() {
            Some(stderr) => within_deadline("the end of stderr", stderr).await.unwrap(),
            None => String::new(),
        };
        (status, stderr)
    }

    /// SIGKILL, to the agent alone.
    pub async fn kill(&mut self) {
        self.agent.kill().await.unwrap();
        self.quit().await;
    }

    /// Stops what is still running, quits, and returns the rules that the agent broke.
    pub async fn finish(&mut self) -> Vec<String> {
        let mut faults = Vec::new();
        if self.view(|view| view.faults.is_empty() && !view.ended) {
            self.view(View::sessions_in_a_turn).iter().for_each(|session| self.cancel(session));
            let is_idle = |view: &View| view.sessions_in_a_turn().is_empty();
            self.until("the turns to end", |view| is_idle(view).then_some(())).await;
            let open = |card: &Card| format!("this call was never closed: {}", card.call);
            self.view(|view| faults.extend(view.open_cards().map(open)));
        }
        let (status, stderr) = self.quit().await;
        if !stderr.is_empty() && (!status.success() || stderr.contains("panicked")) {
            faults.push(format!("the agent ended with {status}: {stderr}"));
        }
        self.view(|view| faults.extend_from_slice(&view.faults));
        faults
    }
}
