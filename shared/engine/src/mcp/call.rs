//! One request to a server, to its result.

use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, GetPromptRequestParams, GetPromptResponse,
    InputRequest, InputRequiredResult, InputResponses, ReadResourceRequestParams,
    ReadResourceResponse,
};
use rmcp::service::ServiceError;
use rmcp::{Peer, RoleClient};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::client::Roots;
use super::dial::describe;
use super::{prompt, resource};

const CALL_LIMIT: Duration = Duration::from_secs(600);
const RESUME_PAUSE: Duration = Duration::from_millis(250);

pub(crate) enum Request {
    Tool(CallToolRequestParams),
    Prompt(GetPromptRequestParams),
    Resource(ReadResourceRequestParams),
    /// The page at this cursor.
    ResourceList(Option<String>),
}

enum Step {
    /// In the form of a tool's result.
    Done(Value),
    Paused(InputRequiredResult),
    Unsupported,
}

impl Request {
    pub async fn send(self, peer: &Peer<RoleClient>, roots: &Roots) -> Result<Value, String> {
        let late = |_| format!("no result came in {} s", CALL_LIMIT.as_secs());
        timeout(CALL_LIMIT, self.send_to_the_end(peer, roots)).await.map_err(late)?
    }

    /// From revision 2026-07-28, a server may hand back its state, or ask for the roots, and
    /// expect the request again.
    async fn send_to_the_end(
        mut self,
        peer: &Peer<RoleClient>,
        roots: &Roots,
    ) -> Result<Value, String> {
        loop {
            let paused = match self.send_once(peer).await.map_err(|error| describe(&error))? {
                Step::Done(result) => return Ok(result),
                Step::Paused(paused) => paused,
                Step::Unsupported => return Err("it began a task, which coddy lacks".into()),
            };
            let asked = paused.input_requests.unwrap_or_default();
            let wants_roots = asked.values().all(|it| matches!(it, InputRequest::ListRoots(_)));
            if !wants_roots || (asked.is_empty() && paused.request_state.is_none()) {
                return Err("it asked for input, which coddy cannot give".into());
            }
            let answers = (!asked.is_empty())
                .then(|| asked.into_keys().map(|key| (key, json!(roots.list()))).collect());
            self.resume(paused.request_state, answers);
            sleep(RESUME_PAUSE).await;
        }
    }

    async fn send_once(&self, peer: &Peer<RoleClient>) -> Result<Step, ServiceError> {
        Ok(match self {
            Self::Tool(params) => match peer.call_tool_once(params.clone()).await? {
                CallToolResponse::Complete(result) => Step::Done(json!(result)),
                CallToolResponse::InputRequired(paused) => Step::Paused(paused),
                _ => Step::Unsupported,
            },
            Self::Prompt(params) => match peer.get_prompt_once(params.clone()).await? {
                GetPromptResponse::Complete(it) => Step::Done(prompt::as_result(&json!(it))),
                GetPromptResponse::InputRequired(paused) => Step::Paused(paused),
                _ => Step::Unsupported,
            },
            Self::Resource(params) => match peer.read_resource_once(params.clone()).await? {
                ReadResourceResponse::Complete(it) => Step::Done(resource::as_result(&json!(it))),
                ReadResourceResponse::InputRequired(paused) => Step::Paused(paused),
                _ => Step::Unsupported,
            },
            Self::ResourceList(cursor) => Step::Done(resource::list(peer, cursor.clone()).await?),
        })
    }

    fn resume(&mut self, state: Option<String>, answers: Option<InputResponses>) {
        match self {
            Self::Tool(it) => (it.request_state, it.input_responses) = (state, answers),
            Self::Prompt(it) => (it.request_state, it.input_responses) = (state, answers),
            Self::Resource(it) => (it.request_state, it.input_responses) = (state, answers),
            Self::ResourceList(_) => {}
        }
    }
}
