//! The client's side of MCP: reaching one server, listing its tools and calling them.

mod call;
mod client;
mod dial;
#[cfg(test)]
mod tests;
mod tool;
mod venue;

pub(crate) use self::call::call_tool;
pub(crate) use self::client::Roots;
pub(crate) use self::dial::{dial, list_tools};
pub(crate) use self::tool::{Effect, McpTool};
pub(crate) use self::venue::Venue;
