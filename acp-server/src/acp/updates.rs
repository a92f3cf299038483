//! Translates one session's events into ACP updates, for one client.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use agent_client_protocol_schema::v1::*;
use coddy_store::{Bundle, TaskRecord};
use coddy_store::{Event, Outcome, PermissionRequest, Printed, Sender, Stop};
use serde_json::Value;

use super::terminals::Terminals;
use super::wire::Peer;
use super::{Extras, abandoned, cards, content, reports};

/// Longer arguments are a file's content, which the diff shows better.
const MAX_RAW_INPUT_BYTES: usize = 16 << 10;

/// Of one workflow, the cards and the child sessions that an editor gets. It keeps them all.
pub const MAX_SHOWN_STEPS: usize = 200;

/// Of a chat's children that changed files, the latest, whose cards follow landings and undos.
const MAX_REVIEWABLE: usize = 100;

/// Where updates go: to an ACP client, or into an HTTP stream.
pub trait Sink: Send + Sync {
    fn take(&self, notification: SessionNotification);
}

impl Sink for Peer {
    fn take(&self, notification: SessionNotification) {
        self.notify("session/update", notification);
    }
}

pub struct Updates {
    sink: Arc<dyn Sink>,
    pub session: SessionId,
    /// While replaying, the client is told what it said and heard itself at the time.
    pub is_replaying: bool,
    /// A client knows its own prompt, and is told those of others.
    pub is_prompting: bool,
    /// In a workflow's session: one more than the cards that the client is still to get.
    steps_left: Option<usize>,
    /// The calls that this client knows. An update for any other would be an error to it.
    calls: HashMap<String, KnownCall>,
    /// The arguments of the last reply's calls, until they are announced.
    arguments: HashMap<String, String>,
    /// Editors glue text to the text before it, so a new message opens with a blank line.
    last_text: LastText,
    shown_failure: Option<String>,
    /// `None` for a client that shows no live output.
    terminals: Option<Terminals>,
    /// Where reports are read. `None` for a program, which gets them as the model does.
    bundle: Option<Bundle>,
    /// The calls of finished children that changed files.
    reviewable: VecDeque<String>,
}

struct KnownCall {
    /// Its `_meta.coddy`. Each update repeats it, since clients replace `_meta` whole.
    extras: Extras,
    status: ToolCallStatus,
    kind: ToolKind,
    title: String,
    /// A prompt about one of its steps has replaced its kind, title and content in the editor.
    is_covered: bool,
}

#[derive(PartialEq)]
enum LastText {
    None,
    Flowing,
    Ended,
}

impl Updates {
    pub fn new(sink: Arc<dyn Sink>, session: SessionId, shows_output: bool) -> Self {
        Self {
            terminals: shows_output.then(|| Terminals::new(session.clone())),
            sink,
            session,
            is_replaying: false,
            is_prompting: false,
            steps_left: None,
            calls: HashMap::new(),
            arguments: HashMap::new(),
            last_text: LastText::None,
            shown_failure: None,
            bundle: None,
            reviewable: VecDeque::new(),
        }
    }

    /// For a person, who gets reports drawn.
    pub fn drawing(self, bundle: Bundle) -> Self {
        Self { bundle: Some(bundle), ..self }
    }

    /// For a workflow's session, which can have more steps than a client has room for cards.
    pub fn limit_steps(&mut self, most: usize) {
        self.steps_left = Some(most.saturating_add(1));
    }

    fn has_room_for_step(&mut self) -> bool {
        let Some(left) = self.steps_left else { return true };
        self.steps_left = Some(left.saturating_sub(1));
        if left == 1 {
            let list = format!("coddy tasks list {} --all", self.session);
            self.notice(&format!("Later steps get no card here. `{list}` lists every agent."));
        }
        left > 1
    }

    pub fn send(&self, update: SessionUpdate) {
        self.sink.take(SessionNotification::new(self.session.clone(), update));
    }

    pub fn translate(&mut self, event: &Event) {
        // A command such as `/land` ends in a notice.
        if matches!(event, Event::TurnEnded { .. } | Event::Notice(_)) && !self.is_replaying {
            self.follow_reviews();
        }
        match event {
            Event::Input(input) if input.from == Sender::User => {
                self.last_text = LastText::None;
                for part in input.parts.iter().filter(|_| self.is_replaying || !self.is_prompting) {
                    self.send(SessionUpdate::UserMessageChunk(ContentChunk::new(
                        content::to_block(part),
                    )));
                }
            }
            Event::Input(input) if !input.reports.is_empty() => {
                let ids: Vec<_> = input.reports.iter().map(ToString::to_string).collect();
                let text = format!("↩ The model is told that {} ended.", ids.join(", "));
                let reports = Some(input.reports.clone());
                self.notice_with(&text, Extras { reports, ..notice_mark() });
            }
            Event::Input(input) if matches!(input.from, Sender::Agent { .. }) => {
                input.texts().for_each(|text| self.notice(&cards::agents_message(text)));
            }
            Event::Text(text) => self.say(text, None),
            Event::Thought(text) => self.think(text, None),
            Event::Retrying(retry) => self.think(&format!("\n\n{retry}\n\n"), Some(notice_mark().meta())),
            Event::Plan(todos) => self.send(SessionUpdate::Plan(cards::plan(todos))),
            Event::Compacted(_) => self.notice(
                "The older conversation was replaced by a summary. The transcript keeps it whole.",
            ),
            // A woken turn's failure is stored both as its end and as a notice.
            Event::Notice(text) if self.shown_failure.take().as_ref() == Some(text) => {}
            Event::Notice(text) => self.notice(text),
            Event::Replied(replied) => {
                self.end_text();
                let short =
                    replied.calls.iter().filter(|call| call.arguments.len() <= MAX_RAW_INPUT_BYTES);
                self.arguments =
                    short.map(|call| (call.id.clone(), call.meant().arguments.clone())).collect();
            }
            Event::CallStarted { id, card, asks } => {
                if !self.has_room_for_step() {
                    return;
                }
                let status =
                    if *asks { ToolCallStatus::Pending } else { ToolCallStatus::InProgress };
                let input = self.arguments.remove(id).and_then(|text| text.parse::<Value>().ok());
                let mut call = cards::call(id, card, status).raw_input(input);
                if let Some(terminals) = &mut self.terminals
                    && call.kind == ToolKind::Execute
                    && !self.is_replaying
                {
                    call = terminals.open(call);
                }
                self.announce(call);
            }
            Event::Asked(permission) => self.announce_asked(permission),
            Event::Settled { id, allowed: true, .. } => self.allow(id),
            Event::Settled { id, .. } if let Some(call) = self.calls.get_mut(id) => {
                call.extras.refused = Some(true);
            }
            Event::Printed(printed) if !self.is_replaying => self.show_output(printed),
            Event::CallEnded { id, outcome } => {
                let exit = self.terminals.as_mut().and_then(|all| all.exit(id, outcome));
                self.note_exit(id, outcome);
                let drawn = self.drawn_reports(id, outcome);
                let raw_output = drawn.is_some().then(|| Value::from(&*outcome.text));
                let content = drawn.unwrap_or_else(|| {
                    let task = self.calls.get(id).and_then(|call| call.extras.task.as_deref());
                    cards::result(outcome).into_iter().chain(task.and_then(cards::phases)).collect()
                });
                let fields = ToolCallUpdateFields::new().content(content).raw_output(raw_output);
                self.update(id, ended(outcome.ok), fields, exit);
                // Nothing that a step starts outlives it.
                if self.steps_left.is_some() {
                    self.calls.remove(id);
                }
            }
            Event::RelayEnded { id, ok, ran } => {
                ran.iter().for_each(|outcome| self.note_exit(id, outcome));
                let fields = ToolCallUpdateFields::new().content(ran.as_deref().map(cards::result));
                self.update(id, ended(*ok), fields, None);
            }
            Event::TaskProgress(task) => self.show_task(task),
            Event::TaskEnded(task) => self.show_ended(task),
            Event::TurnEnded { stop, .. }
                // A client that has sent the prompt gets the error as its response.
                if (self.is_replaying || !self.is_prompting)
                    && let Some(error) = stop.error() =>
            {
                let failure = format!("The turn failed: {error}");
                self.notice(&failure);
                self.shown_failure = Some(failure);
            }
            Event::TurnEnded { stop: Stop::Cancelled | Stop::Interrupted, .. }
                if self.last_text == LastText::Flowing =>
            {
                self.notice("The answer was cut off here.");
            }
            Event::TurnEnded { .. } => self.end_text(),
            Event::Spent(spent) => {
                let usage = UsageUpdate::new(spent.context_tokens, spent.context_limit)
                    .cost(spent.total.cost.map(|dollars| Cost::new(dollars, "USD")))
                    .meta(Extras { usage: Some(spent.total), ..Extras::default() }.meta());
                self.send(SessionUpdate::UsageUpdate(usage));
            }
            _ => {}
        }
    }

    /// A client must know a call before it is asked about it, and it has not seen a child's.
    fn announce_asked(&mut self, permission: &PermissionRequest) {
        if !self.calls.contains_key(&permission.id) {
            self.announce(cards::asked_call(permission));
        }
    }

    /// The request that puts a prompt to the client.
    pub fn request(&mut self, permission: &PermissionRequest) -> RequestPermissionRequest {
        self.announce_asked(permission);
        let mut request = cards::permission_request(&self.session, permission);
        if let Some(call) = self.calls.get_mut(&permission.id)
            && let Some(tool) = call.extras.tool.as_ref().filter(|it| **it != permission.card.tool)
        {
            call.is_covered = true;
            let content = request.tool_call.fields.content.get_or_insert_default();
            content.extend(cards::purpose(tool, &call.title, permission));
        }
        request
    }

    /// The prompt took the place of a command's terminal, which now comes back.
    pub fn allow(&mut self, id: &str) {
        if self.calls.get(id).is_some_and(is_open) {
            let terminal = self.terminals.as_ref().and_then(|all| all.content(id));
            let fields = ToolCallUpdateFields::new().content(terminal);
            self.update(id, ToolCallStatus::InProgress, fields, None);
        }
    }

    /// For a run that is over. Only one that died with its process leaves calls open.
    pub fn close_calls(&mut self) {
        for (id, call) in std::mem::take(&mut self.calls) {
            if is_open(&call) {
                self.send(abandoned(id, call.extras));
            }
        }
    }

    fn note_exit(&mut self, id: &str, outcome: &Outcome) {
        if let Some(call) = self.calls.get_mut(id) {
            call.extras.exit.clone_from(&outcome.exit);
        }
    }

    fn show_output(&mut self, printed: &Printed) {
        if self.calls.get(&printed.id).is_some_and(is_open)
            && let Some(output) = self.terminals.as_mut().and_then(|all| all.output(printed))
        {
            self.update(&printed.id, ToolCallStatus::InProgress, Default::default(), Some(output));
        }
    }

    fn announce(&mut self, call: ToolCall) {
        self.last_text = LastText::None;
        let known = KnownCall {
            extras: Extras::of(&call.meta),
            status: call.status,
            kind: call.kind,
            title: call.title.clone(),
            is_covered: false,
        };
        self.calls.insert(call.tool_call_id.to_string(), known);
        self.send(SessionUpdate::ToolCall(call));
    }

    fn update(
        &mut self,
        id: &str,
        status: ToolCallStatus,
        fields: ToolCallUpdateFields,
        terminal: Option<Meta>,
    ) {
        if let Some(call) = self.calls.get_mut(id) {
            call.status = status;
            let mut meta = call.extras.meta();
            meta.extend(terminal.unwrap_or_default());
            let mut fields = fields.status(status);
            if std::mem::take(&mut call.is_covered) {
                fields = fields.kind(call.kind).title(call.title.clone());
                fields.content.get_or_insert_default();
            }
            // Nothing more comes for it, and a workflow has thousands.
            let task = call.extras.task.as_ref();
            let is_over = !is_open(call) && task.is_some_and(|task| !task.status.is_unfinished());
            if is_over && !self.reviewable.iter().any(|it| it == id) {
                self.calls.remove(id);
            }
            let update = ToolCallUpdate::new(id.to_owned(), fields).meta(meta);
            self.send(SessionUpdate::ToolCallUpdate(update));
        }
    }

    /// `None` unless all that the call delivers is children's reports.
    fn drawn_reports(&self, call: &str, outcome: &Outcome) -> Option<Vec<ToolCallContent>> {
        let (bundle, own) = (self.bundle.as_ref()?, self.calls.get(call)?.extras.task.as_deref());
        // A child in the background, too, may have ended before the call that started it.
        if let Some(task) = own.filter(|task| has_report(task)) {
            return Some(reports::drawn(task, bundle));
        }
        let mut content = Vec::new();
        for &id in &outcome.reports {
            let task = bundle.tasks().record(id).ok()?.filter(has_report)?;
            content.push(format!("**{id}** {}", cards::task_title(&task)).into());
            content.extend(reports::drawn(&task, bundle));
        }
        (!content.is_empty()).then_some(content)
    }

    fn show_ended(&mut self, task: &TaskRecord) {
        let has_changes = task.agent.as_ref().is_some_and(|run| !run.changed_files.is_empty());
        let (Some(call), true) = (&task.tool_call_id, has_changes && self.steps_left.is_none())
        else {
            return self.show_task(task);
        };
        self.reviewable.push_back(call.clone());
        if self.reviewable.len() > MAX_REVIEWABLE {
            self.reviewable.pop_front();
        }
        self.show_task(self.reviewed(task).as_ref().unwrap_or(task));
    }

    /// The task as it is stored, if it has since been landed, discarded or undone.
    fn reviewed(&self, shown: &TaskRecord) -> Option<TaskRecord> {
        let review =
            |task: &TaskRecord| task.agent.as_ref().map(|it| (it.landing.clone(), it.undone));
        self.bundle
            .as_ref()?
            .tasks()
            .record(shown.id)
            .ok()?
            .filter(|stored| review(stored) != review(shown))
    }

    fn follow_reviews(&mut self) {
        let shown =
            self.reviewable.iter().filter_map(|id| self.calls.get(id)?.extras.task.as_ref());
        for task in Vec::from_iter(shown.filter_map(|task| self.reviewed(task))) {
            self.show_task(&task);
        }
    }

    fn show_task(&mut self, task: &TaskRecord) {
        // The status is repeated, since some clients take an update without one as the end.
        if let Some(id) = &task.tool_call_id
            && let Some(KnownCall { extras, status, .. }) = self.calls.get_mut(id)
        {
            extras.task = Some(Box::new(task.clone()));
            // A call that is still open will end with the report.
            let has_ended = matches!(status, ToolCallStatus::Completed | ToolCallStatus::Failed);
            let content = match &self.bundle {
                Some(bundle) if has_ended && has_report(task) => Some(reports::drawn(task, bundle)),
                _ => cards::phases(task).map(|phases| vec![phases]),
            };
            let title = cards::task_title(task);
            let fields = ToolCallUpdateFields::new().status(*status).title(title).content(content);
            let update = ToolCallUpdate::new(id.clone(), fields).meta(extras.meta());
            self.send(SessionUpdate::ToolCallUpdate(update));
        }
    }

    fn notice(&mut self, text: &str) {
        self.notice_with(text, notice_mark());
    }

    fn notice_with(&mut self, text: &str, extras: Extras) {
        self.end_text();
        self.say(text, Some(extras.meta()));
        self.end_text();
    }

    fn say(&mut self, text: &str, meta: Option<Meta>) {
        let follows_text =
            std::mem::replace(&mut self.last_text, LastText::Flowing) == LastText::Ended;
        let text = if follows_text { format!("\n\n{text}") } else { text.to_owned() };
        self.send(SessionUpdate::AgentMessageChunk(ContentChunk::new(text.into()).meta(meta)));
    }

    fn think(&self, text: &str, meta: Option<Meta>) {
        self.send(SessionUpdate::AgentThoughtChunk(ContentChunk::new(text.into()).meta(meta)));
    }

    fn end_text(&mut self) {
        if self.last_text == LastText::Flowing {
            self.last_text = LastText::Ended;
        }
    }
}

/// Tells coddy's words from the model's.
fn notice_mark() -> Extras {
    Extras { notice: Some(true), ..Extras::default() }
}

fn has_report(task: &TaskRecord) -> bool {
    task.agent.is_some() && !task.status.is_unfinished()
}

fn is_open(call: &KnownCall) -> bool {
    matches!(call.status, ToolCallStatus::Pending | ToolCallStatus::InProgress)
}

fn ended(ok: bool) -> ToolCallStatus {
    if ok { ToolCallStatus::Completed } else { ToolCallStatus::Failed }
}
