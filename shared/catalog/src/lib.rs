//! Subagent definitions, trust receipts and capabilities of coddy.
//!
//! A [`Catalog`] reads each [`Definition`] once. Only [`Catalog::approve`] turns one into an
//! [`Approved`], and only an approved one can narrow a session's [`Capabilities`] into a child's.

mod agent_folders;
mod approvals;
mod builtin;
mod capabilities;
mod catalog;
mod check;
mod command_scope;
mod definition;
mod diagnostic;
mod discovery;
mod file;
mod filter;
mod guidance;
mod hooks;
mod jobs;
mod json;
mod mcp;
mod permissions;
mod project;
mod project_settings;
mod receipts;
mod tool;
mod toolset;
mod unread;
mod workflows;
mod write_scope;

pub use agent_folders::{AGENT_FOLDERS, AgentFolder, COMMON_MCP_FILE};
pub use agent_folders::{configures_any_agent, is_agent_configuration};
pub use approvals::{Approvals, NotApproved};
pub use capabilities::{Capabilities, HandedCapabilities};
pub use catalog::{Approved, Catalog, HandedRole};
pub use check::{Checked, check, check_path, definition_dirs};
pub use command_scope::CommandScope;
pub use definition::{Definition, KEYS, Scope, Skipped, is_valid_name};
pub use diagnostic::{Diagnostic, Severity};
pub use filter::{ToolFilter, any_matches};
pub use guidance::{CONFIGURE_SKILL, Guidance, Page, Skill, WORKFLOW_SKILL, argument_words};
pub use hooks::{Hook, HookEvent, HookFile, HookTrust, Hooks};
pub use jobs::{Job, JobLock, JobSpec, JobState, JobTrust, Jobs, Schedule};
pub use json::lenient_json;
pub use mcp::{McpCatalog, McpOrigin, McpServer, McpState, McpTransport};
pub use permissions::{Effect, HandedRules, Rule, Rules, SeenRules};
pub use project::Project;
pub use project_settings::{ProjectSettings, SettingsFile};
pub use receipts::{Receipt, ReceiptError, ReceiptKind, ReceiptStore, Receipts};
pub use tool::{Listing, Pace, Tool};
pub use toolset::{check_toolset, require_toolsets};
pub use unread::{may_bring_something, unread_files};
pub use workflows::{ApprovedWorkflow, Workflow, Workflows};
pub use write_scope::WriteScope;
