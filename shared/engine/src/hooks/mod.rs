//! Runs the operator's hooks for one event, and gathers what they decide.

mod answer;
mod dialect;
mod place;
mod search_paths;

use std::io::ErrorKind;
use std::sync::Arc;

use coddy_catalog::{Hook, HookEvent, HookFile, HookTrust, Hooks};
use coddy_config::Config;
use coddy_config::text::{clip, one_line, printable};
use coddy_store::{Card, Event, Purpose, ToolSpec};
use coddy_tools::shell::{Exchange, Response};
use coddy_tools::wait_in_line;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

pub(crate) use self::answer::Ruling;
use self::answer::{Answer, Decision};
use self::place::Place;
pub(crate) use self::place::mounts;
use crate::Session;

/// For hooks that nobody waits for, in the whole process.
const MAX_RUNNING_ASIDE: usize = 8;
const MAX_ADMITTED_ASIDE: usize = 256;
static RUNNING_ASIDE: Semaphore = Semaphore::const_new(MAX_RUNNING_ASIDE);
static ADMITTED_ASIDE: Semaphore = Semaphore::const_new(MAX_ADMITTED_ASIDE);

/// What the matchers of an event are held against.
#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    Any,
    Name(&'a str),
    /// `spec` settles the arguments that a hook writes back.
    Call {
        tool: &'a str,
        arguments: &'a str,
        spec: Option<&'a ToolSpec>,
    },
}

/// Where an event happens.
pub(crate) struct Site<'a> {
    pub session: &'a Session,
    pub config: &'a Arc<Config>,
    pub hooks: &'a Hooks,
    pub cancel: &'a CancellationToken,
}

impl Site<'_> {
    /// `fields` are the event's own part of the payload. Without a hook they are never built.
    pub async fn fire(
        &self,
        event: HookEvent,
        subject: Subject<'_>,
        fields: impl FnOnce() -> Value,
    ) -> Ruling {
        if !self.hooks.has(event) {
            return Ruling::default();
        }
        Box::pin(self.run_all(event, subject, fields())).await
    }

    pub fn may_rewrite(&self, tool: &str, arguments: &str) -> bool {
        let (call, fields) = (Subject::Call { tool, arguments, spec: None }, json!({}));
        self.hooks.on(HookEvent::PreToolUse).any(|(file, hook)| {
            !hook.is_async
                && !self.payloads(file, hook, call, &fields, &Ruling::default()).is_empty()
        })
    }

    /// The file of a hook that is to judge the calls of `tool`.
    pub fn guard_of(&self, tool: &str) -> Option<&HookFile> {
        let lost = self.hooks.lost(HookEvent::PreToolUse).map(|(file, lost)| (file, &lost.hook));
        let mut all = self.hooks.on(HookEvent::PreToolUse).chain(lost);
        let judges = |(file, hook): &(&HookFile, &Hook)| {
            !hook.is_async && !dialect::names(file, hook, tool).is_empty()
        };
        all.find(judges).map(|(file, _)| file)
    }

    /// Tells the hooks that a person is about to be asked.
    pub async fn announce_request(&self, card: &Card, (id, arguments): (&str, &str)) -> Ruling {
        let Card { tool, subject, .. } = card;
        let fields = || {
            json!({
                "notification_type": "permission_prompt",
                "message": format!("coddy asks to run {tool}: {subject}"),
                "tool_name": tool,
                "tool_use_id": id,
            })
        };
        self.fire(HookEvent::Notification, Subject::Call { tool, arguments, spec: None }, fields)
            .await
    }

    async fn run_all(&self, event: HookEvent, subject: Subject<'_>, fields: Value) -> Ruling {
        let mut ruling = Ruling::default();
        for (file, hook) in self.hooks.on(event) {
            let mut payloads = self.payloads(file, hook, subject, &fields, &ruling).into_iter();
            let Some(payload) = payloads.next() else { continue };
            let shown = payload["tool_input"].clone();
            let Some(mut answer) = self.run(file, hook, payload, &mut ruling).await else {
                continue;
            };
            for payload in payloads {
                if answer.decision() < Decision::Block {
                    let other = self.run(file, hook, payload, &mut ruling).await;
                    answer.tighten(other.unwrap_or_default());
                }
            }
            if hook.condition.is_some() {
                answer.withdraw_allow();
            }
            if let Some(message) = &answer.system_message {
                self.tell(message);
            }
            if let (Subject::Call { tool, spec, .. }, Some(input)) =
                (subject, answer.updated_input())
            {
                let written = dialect::take_back(tool, input.clone(), &shown);
                // The next hook, too, must see what would run.
                ruling.arguments = Some(crate::arguments::as_run(spec, &written).into_owned());
            }
            ruling.add(answer);
        }
        for (file, guard) in self.hooks.lost(event) {
            if self.payloads(file, &guard.hook, subject, &fields, &ruling).is_empty() {
                continue;
            }
            let reason = format!(
                "a guard in {} cannot be used, so mend or remove it ({})",
                file.name, guard.cause
            );
            // Only a call can be put to the person.
            if event == HookEvent::PreToolUse { ruling.ask(reason) } else { ruling.block(reason) }
        }
        ruling.redact(&self.config.secrets);
        ruling
    }

    /// One for each time that `hook` is to run: none if it does not match.
    fn payloads(
        &self,
        file: &HookFile,
        hook: &Hook,
        subject: Subject<'_>,
        fields: &Value,
        so_far: &Ruling,
    ) -> Vec<Value> {
        let (workspace, mode) = (&self.session.workspace(), self.session.permission_mode());
        let payload = |is_for_claude_code: bool| {
            let mut payload = fields.clone();
            payload["permission_mode"] = match is_for_claude_code || file.is_for_claude_code() {
                true => json!(dialect::permission_mode(mode)),
                false => json!(mode),
            };
            payload
        };
        let (tool, arguments) = match subject {
            Subject::Name(name) if !hook.matches(name) => return Vec::new(),
            Subject::Name(_) | Subject::Any => return vec![payload(false)],
            Subject::Call { tool, arguments, .. } => (tool, arguments),
        };
        let input =
            dialect::show(tool, so_far.arguments.as_deref().unwrap_or(arguments), workspace);
        let views = match fields["notification_type"].as_str() {
            Some(kind) => Vec::from_iter(hook.matches(kind).then(|| (tool.into(), input))),
            None => dialect::views((file, hook), tool, input, workspace),
        };
        let of_view = |(name, input): (String, Value)| {
            let mut payload = payload(name != tool);
            (payload["tool_name"], payload["tool_input"]) = (name.into(), input);
            payload
        };
        views.into_iter().map(of_view).collect()
    }

    /// `None` when there is no answer. A failure that must block is put into `ruling`.
    async fn run(
        &self,
        file: &HookFile,
        hook: &Hook,
        payload: Value,
        ruling: &mut Ruling,
    ) -> Option<Answer> {
        let Some(place) = Place::of(hook, self.session) else {
            _ = self.session.tell_once(&format!(
                "The {} hooks in {} are skipped for isolated subagents: there is no sandbox in \
                 which they could run a subagent's unreviewed code. They run in bypass.",
                hook.event.name(),
                file.name
            ));
            return None;
        };
        let (users, is_in_copy) = (self.session.root().opened_in(), place.within.is_some());
        let is_outgrown = file.has_outgrown_approval(users) || place.has_other_scripts(file, users);
        let mut exchange = self.exchange(hook, place, payload);
        if file.trust == HookTrust::User {
            exchange.variables.extend(search_paths::without_the_workspace(self.config));
        }
        // If it fails: whether it never started, or ended well with an answer that is unreadable.
        let mut is_unheard = false;
        let answer = if is_outgrown {
            Err("a script has changed since the file was approved".to_owned())
        } else if hook.is_async || hook.event == HookEvent::Notification {
            self.run_aside(exchange);
            return None;
        } else {
            let Some(response) = self.cancel.run_until_cancelled(exchange.run(self.config)).await
            else {
                ruling.block("the turn was cancelled".into());
                return None;
            };
            is_unheard = match &response {
                Ok(response) if is_in_copy && response.exit.signal.is_some() => true,
                Ok(response) => matches!(response.exit.code, Some(0 | 126 | 127)),
                // In a copy, the child can keep a hook from starting or from ending.
                Err(_) if is_in_copy => true,
                Err(it) => matches!(it.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied),
            };
            response.map_err(|error| error.to_string()).and_then(|response| {
                // Before it is cut, which could leave half of a key.
                let stderr = self.config.secrets.redact(&response.stderr).into_owned();
                answer::read(hook.event, Response { stderr, ..response })
            })
        };
        let report = |cause: &String| {
            let (event, command) = (hook.event.name(), one_line(&hook.command));
            let [command, cause] = [&*command, cause].map(|it| self.config.secrets.redact(it));
            let problem = format!(
                "The {event} hook `{}` in {} failed: {cause}",
                clip(&command, 80),
                file.name
            );
            _ = self.session.tell_once(&problem);
            // Rewriting a guard's script must not be a way round the guard.
            let may_be_evaded = is_outgrown || (is_unheard && is_in_copy);
            if hook.fail_closed || (may_be_evaded && hook.event.guards()) {
                ruling.block(problem);
            } else if is_unheard && hook.event == HookEvent::PreToolUse {
                ruling.ask(problem);
            }
        };
        answer.inspect_err(report).ok()
    }

    /// It may outlast a child, and ends with the chat.
    fn run_aside(&self, exchange: Exchange) {
        let Ok(admitted) = ADMITTED_ASIDE.try_acquire() else {
            return tracing::warn!(
                "{MAX_ADMITTED_ASIDE} async hooks have not ended, so one is skipped; give them a \
                 shorter timeout"
            );
        };
        let (chat, config) = (self.session.root(), self.config.clone());
        let closing = chat.closing.clone();
        chat.spawn(async move {
            let Some(running) = wait_in_line(&closing, RUNNING_ASIDE.acquire()).await else {
                return;
            };
            let _places = (admitted, running);
            match closing.run_until_cancelled(exchange.run(&config)).await {
                Some(Err(error)) => tracing::warn!("an async hook failed: {error}"),
                Some(Ok(it)) if !it.exit.success() => tracing::warn!("an async hook: {}", it.exit),
                _ => {}
            }
        });
    }

    fn exchange(&self, hook: &Hook, place: Place, mut payload: Value) -> Exchange {
        let (session, event) = (self.session, hook.event.name());
        let (root, settings) = (&place.seen(), session.settings(self.config));
        let workspace = session.workspace();
        let dir = root.to_string_lossy();
        payload["session_id"] = json!(session.id());
        payload["hook_event_name"] = json!(event);
        payload["cwd"] = json!(workspace.seen(workspace.root()).to_string_lossy());
        payload["transcript_path"] = json!(session.bundle.transcript_path().to_string_lossy());
        payload["turn"] = json!(*session.notes.turn.lock());
        payload["mode"] = json!(settings.mode);
        payload["model"] = json!(settings.model.map(|row| row.model));
        if let Some(run) = session.run() {
            payload["subagent"] = json!({
                "name": run.definition.name,
                "parent_session_id": run.parent.id(),
                "depth": run.capabilities.depth(),
            });
            if run.purpose == Purpose::Memory {
                payload["subagent"]["kind"] = json!("memory");
            }
            // An event about a child of this one has named that child here.
            if payload["agent_id"].is_null() {
                payload["agent_id"] = json!(session.id());
                payload["agent_type"] = json!(run.definition.name);
            }
        }
        // With no shell, nothing else would expand these.
        let expand = |text: &String| Hook::with_project_dir(text, &dir);
        Exchange {
            command: if hook.args.is_some() { expand(&hook.command) } else { hook.command.clone() },
            args: hook.args.as_ref().map(|args| args.iter().map(expand).collect()),
            cwd: place.folder,
            within: place.within,
            variables: vec![
                ("CODDY_PROJECT_DIR", root.into()),
                ("CLAUDE_PROJECT_DIR", root.into()),
                ("CODDY_SESSION_ID", session.id().as_str().into()),
                ("CODDY_HOOK_EVENT", event.into()),
                ("CODDY_HOME", self.config.home.dir.clone().into()),
            ],
            input: payload.to_string() + "\n",
            time_limit: hook.time_limit(),
        }
    }

    /// For the person, and not for the model.
    pub fn tell(&self, message: &str) {
        let message = self.config.secrets.redact(message);
        let message = printable(&clip(&one_line(&message), answer::MAX_TEXT_CHARS)).into_owned();
        self.session.root().record_or_log(Event::Notice(message));
    }
}
