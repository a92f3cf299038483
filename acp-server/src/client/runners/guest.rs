//! Another maker's agent, as its ACP client sees it.

use std::collections::{HashMap, VecDeque};
use std::path::Path;

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::*;
use coddy_engine::{Guest, GuestFault, News, Opened};
use coddy_store::{Part, Stop, Todo, TodoStatus};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, OptionFuture};
use serde::Deserialize;

use super::calls::Calls;
use super::{Channel, Ended};
use crate::acp::wire::{Incoming, params};
use crate::client::{selected, text_of};

pub(super) struct AcpGuest {
    channel: Channel,
    session: SessionId,
    takes_images: bool,
    prompt: Option<BoxFuture<'static, Result<PromptEnd>>>,
    news: VecDeque<News>,
    calls: Calls,
    /// The request and its options, by call.
    requests: HashMap<String, (RequestId, Vec<PermissionOption>)>,
    /// In dollars: what it says that the session has cost.
    cost: Option<f64>,
}

/// The protocol has not settled `usage` yet, and agents send it all the same.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PromptEnd {
    stop_reason: StopReason,
    #[serde(default)]
    usage: serde_json::Value,
}

/// What the responses that open a session have in common.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Settings {
    config_options: Option<Vec<serde_json::Value>>,
}

impl AcpGuest {
    pub fn new(channel: Channel) -> Self {
        let (news, calls, requests, cost) = Default::default();
        Self {
            channel,
            session: "".into(),
            takes_images: false,
            prompt: None,
            news,
            calls,
            requests,
            cost,
        }
    }

    async fn call<R: serde::de::DeserializeOwned>(
        &mut self,
        method: &str,
        request: impl serde::Serialize,
    ) -> std::result::Result<R, GuestFault> {
        self.channel.call(method, request).await.map_err(|Ended| GuestFault::Gone)?.map_err(fault)
    }

    /// Returns the model that it has, and whether that is the one wished for.
    async fn choose_model(
        &mut self,
        options: Vec<SessionConfigOption>,
        wish: Option<&str>,
    ) -> std::result::Result<(Option<String>, bool), GuestFault> {
        let picker =
            options.into_iter().find(|it| it.category == Some(SessionConfigOptionCategory::Model));
        let Some(SessionConfigOption { id, kind: SessionConfigKind::Select(select), .. }) = picker
        else {
            return Ok((None, false));
        };
        let models = match select.options {
            SessionConfigSelectOptions::Ungrouped(models) => models,
            SessionConfigSelectOptions::Grouped(groups) => {
                groups.into_iter().flat_map(|it| it.options).collect()
            }
            _ => Vec::new(),
        };
        // Ours begin with a provider, and theirs may or may not.
        let bare = |name: &str| name.rsplit('/').next().unwrap_or(name).to_lowercase();
        let find = |is_same: &dyn Fn(&SessionConfigSelectOption) -> bool| {
            models.iter().find(|it| is_same(it))
        };
        let wished = wish.and_then(|wish| {
            find(&|it| *it.value.0 == *wish).or(find(&|it| {
                bare(&it.value.0) == bare(wish) || it.name.eq_ignore_ascii_case(wish)
            }))
        });
        let Some(model) = wished.map(|it| it.value.clone()) else {
            return Ok((Some(select.current_value.0.to_string()), false));
        };
        let value = SessionConfigOptionValue::value_id(model.clone());
        let request = SetSessionConfigOptionRequest::new(self.session.clone(), id, value);
        let _: serde_json::Value = self.call("session/set_config_option", request).await?;
        Ok((Some(model.0.to_string()), true))
    }

    fn take(&mut self, message: Incoming) {
        match message {
            Incoming::Notification { method, params: raw } if method == "session/update" => {
                // One that we do not understand says nothing that we need.
                if let Ok(SessionNotification { session_id, update, .. }) = params(raw.as_deref())
                    && session_id == self.session
                {
                    self.see(update);
                }
            }
            Incoming::Request { id, method, params: raw }
                if method == "session/request_permission" =>
            {
                match params(raw.as_deref()) {
                    Ok(request) => self.ask(id, request),
                    Err(error) => self.channel.peer.refuse(&id, error),
                }
            }
            Incoming::Request { id, .. } => {
                self.channel.peer.refuse(&id, Error::method_not_found())
            }
            _ => {}
        }
    }

    fn see(&mut self, update: SessionUpdate) {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                self.news.push_back(News::Text(text_of(&chunk).into()))
            }
            SessionUpdate::AgentThoughtChunk(chunk) => {
                self.news.push_back(News::Thought(text_of(&chunk).into()))
            }
            SessionUpdate::ToolCall(call) => self.calls.see(call.into(), &mut self.news),
            SessionUpdate::ToolCallUpdate(update) => self.calls.see(update, &mut self.news),
            SessionUpdate::Plan(plan) => {
                self.news.push_back(News::Plan(plan.entries.into_iter().map(todo).collect()))
            }
            SessionUpdate::UsageUpdate(UsageUpdate { cost: Some(cost), .. })
                if cost.currency == "USD" =>
            {
                self.cost = Some(cost.amount);
            }
            _ => {}
        }
    }

    fn ask(&mut self, id: RequestId, request: RequestPermissionRequest) {
        let call = request.tool_call.tool_call_id.0.to_string();
        // One answer must not pass for that to a second request about the same call.
        if self.requests.contains_key(&call) {
            return self.channel.peer.respond(&id, Ok(cancelled()));
        }
        let mut questions = self.calls.ask(request.tool_call, &mut self.news);
        if request.options.iter().all(|it| it.kind != PermissionOptionKind::AllowOnce) {
            questions.clear();
        }
        self.news.push_back(News::Asks { id: call.clone(), questions });
        self.requests.insert(call, (id, request.options));
    }

    fn end(&mut self, PromptEnd { stop_reason, usage }: PromptEnd) -> News {
        let count = |name: &str| usage[name].as_u64().unwrap_or(0);
        let output_tokens = count("outputTokens");
        let usage = coddy_store::Usage {
            // Agents differ in whether their input includes what was cached.
            input_tokens: count("totalTokens")
                .saturating_sub(output_tokens)
                .max(count("inputTokens")),
            output_tokens,
            cache_read_tokens: count("cachedReadTokens"),
            cache_write_tokens: count("cachedWriteTokens"),
            cost: self.cost,
        };
        let stop = match stop_reason {
            StopReason::EndTurn => Stop::EndTurn,
            StopReason::MaxTokens => Stop::MaxTokens,
            StopReason::MaxTurnRequests => Stop::MaxTurns,
            StopReason::Refusal => Stop::Refusal,
            _ => Stop::Cancelled,
        };
        self.calls = Calls::default();
        self.cancel_requests();
        News::Ended { stop, usage }
    }

    fn cancel_requests(&mut self) {
        for (id, _) in std::mem::take(&mut self.requests).into_values() {
            self.channel.peer.respond(&id, Ok(cancelled()));
        }
    }
}

#[async_trait::async_trait]
impl Guest for AcpGuest {
    async fn open(
        &mut self,
        cwd: &Path,
        earlier: Option<&str>,
        model: Option<&str>,
    ) -> std::result::Result<Opened, GuestFault> {
        let answer =
            self.channel.greet().await.map_err(|Ended| GuestFault::Gone)?.map_err(fault)?;
        if answer.protocol_version != ProtocolVersion::V1 {
            return Err(GuestFault::Refused(format!(
                "it speaks ACP {}, and coddy speaks 1",
                answer.protocol_version
            )));
        }
        let AgentCapabilities { load_session, session_capabilities, prompt_capabilities, .. } =
            answer.agent_capabilities;
        let can_resume = session_capabilities.resume.is_some();
        self.takes_images = prompt_capabilities.image;
        let options = match earlier.map(|id| SessionId::from(id.to_owned())) {
            None => {
                let opened: NewSessionResponse =
                    self.call("session/new", NewSessionRequest::new(cwd)).await?;
                self.session = opened.session_id;
                opened.config_options.unwrap_or_default()
            }
            Some(id) => {
                self.session = id.clone();
                // The same request serves both, and only a load plays the conversation again.
                let method = if can_resume { "session/resume" } else { "session/load" };
                let opened: Option<Settings> =
                    self.call(method, LoadSessionRequest::new(id, cwd)).await?;
                let options = opened.and_then(|it| it.config_options).unwrap_or_default();
                options.into_iter().filter_map(|it| serde_json::from_value(it).ok()).collect()
            }
        };
        let (model, has_wish) = self.choose_model(options, model).await?;
        Ok(Opened {
            session: (load_session || can_resume).then(|| self.session.0.to_string()),
            model,
            has_wish,
        })
    }

    fn prompt(&mut self, parts: &[Part]) {
        let (mut text, mut blocks) = (String::new(), Vec::new());
        for part in parts {
            match part {
                Part::Text(words) => text += &format!("{words}\n\n"),
                Part::Attachment { uri, text: content } => {
                    text += &format!("{uri}:\n{}\n\n", coddy_config::text::fenced(content));
                }
                Part::Image(_) if self.takes_images => blocks.push(crate::acp::to_block(part)),
                Part::Image(_) => text += "[An image was left out.]\n\n",
            }
        }
        // It would take such a start for a command of the user's, as `/logout` is.
        let lead = if text.trim_start().starts_with(['/', '!', '$']) { "Message: " } else { "" };
        blocks.insert(0, format!("{lead}{}", text.trim()).as_str().into());
        let request = PromptRequest::new(self.session.clone(), blocks);
        self.prompt = Some(self.channel.peer.request("session/prompt", request).boxed());
    }

    async fn next(&mut self) -> std::result::Result<News, GuestFault> {
        loop {
            if let Some(news) = self.news.pop_front() {
                return Ok(news);
            }
            tokio::select! {
                biased;
                Some(ended) = OptionFuture::from(self.prompt.as_mut()) => {
                    self.prompt = None;
                    return ended.map(|ended| self.end(ended)).map_err(fault);
                }
                message = self.channel.next() => {
                    message.map_err(|Ended| GuestFault::Gone)?.into_iter().for_each(|it| self.take(it));
                }
            }
        }
    }

    /// A standing choice of the agent's would reach further than the one yes.
    fn answer(&mut self, call: &str, is_allowed: bool) {
        let Some((id, options)) = self.requests.remove(call) else { return };
        let kind = if is_allowed {
            PermissionOptionKind::AllowOnce
        } else {
            PermissionOptionKind::RejectOnce
        };
        let chosen = options.into_iter().find(|option| option.kind == kind);
        self.channel
            .peer
            .respond(&id, Ok(chosen.map_or_else(cancelled, |it| selected(it.option_id))));
    }

    fn cancel(&mut self) {
        self.channel.peer.notify("session/cancel", CancelNotification::new(self.session.clone()));
        self.cancel_requests();
    }
}

fn cancelled() -> RequestPermissionResponse {
    RequestPermissionResponse::new(RequestPermissionOutcome::Cancelled)
}

fn fault(error: Error) -> GuestFault {
    let words = error
        .data
        .as_ref()
        .map_or(error.message.clone(), |data| format!("{} ({data})", error.message));
    if error.code == ErrorCode::AuthRequired {
        GuestFault::NeedsLogin(words)
    } else {
        GuestFault::Refused(words)
    }
}

fn todo(entry: PlanEntry) -> Todo {
    let status = match entry.status {
        PlanEntryStatus::Completed => TodoStatus::Completed,
        PlanEntryStatus::InProgress => TodoStatus::InProgress,
        _ => TodoStatus::Pending,
    };
    Todo { content: entry.content, status }
}
