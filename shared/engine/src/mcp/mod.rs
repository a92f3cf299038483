//! The client's side of MCP: reaching one server, and using its tools, prompts and resources.

mod call;
mod client;
mod dial;
mod login;
mod outcome;
mod prompt;
mod resource;
#[cfg(test)]
mod tests;
mod tool;
mod venue;

pub(crate) use self::call::Request;
pub(crate) use self::client::Roots;
pub(crate) use self::dial::{dial, try_out};
pub(crate) use self::login::{logged_in_at, with_remedy};
pub(crate) use self::outcome::outcome_of;
pub(crate) use self::prompt::{McpPrompt, PROMPT_PREFIX};
pub(crate) use self::resource::READ_RESOURCE;
pub(crate) use self::tool::{Effect, McpTool};
pub(crate) use self::venue::Venue;
