//! One call of a server's tool, to its result.

use std::time::Duration;

use rmcp::model::{CallToolRequestParams, CallToolResponse, InputRequest};
use rmcp::{Peer, RoleClient};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::client::Roots;
use super::dial::describe;

const CALL_LIMIT: Duration = Duration::from_secs(600);
const RESUME_PAUSE: Duration = Duration::from_millis(250);

pub(crate) async fn call_tool(
    peer: &Peer<RoleClient>,
    params: CallToolRequestParams,
    roots: &Roots,
) -> Result<Value, String> {
    let late = |_| format!("no result came in {} s", CALL_LIMIT.as_secs());
    timeout(CALL_LIMIT, call_to_the_end(peer, params, roots)).await.map_err(late)?
}

/// From revision 2026-07-28, a server may hand back its state, or ask for the roots, and expect
/// the call again.
async fn call_to_the_end(
    peer: &Peer<RoleClient>,
    mut params: CallToolRequestParams,
    roots: &Roots,
) -> Result<Value, String> {
    loop {
        match peer.call_tool_once(params.clone()).await.map_err(|error| describe(&error))? {
            CallToolResponse::Complete(result) => return Ok(json!(result)),
            CallToolResponse::InputRequired(paused) => {
                let asked = paused.input_requests.unwrap_or_default();
                let wants_roots = asked.values().all(|it| matches!(it, InputRequest::ListRoots(_)));
                if !wants_roots || (asked.is_empty() && paused.request_state.is_none()) {
                    return Err("it asked for input, which coddy cannot give".into());
                }
                params.request_state = paused.request_state;
                params.input_responses = (!asked.is_empty())
                    .then(|| asked.into_keys().map(|key| (key, json!(roots.list()))).collect());
                sleep(RESUME_PAUSE).await;
            }
            _ => return Err("it began a task, which coddy lacks".into()),
        }
    }
}
