//! The folders in which coddy and other agents keep their configuration.

use std::path::{Path, PathBuf};

use coddy_config::Home;

/// A project's MCP servers, for all agents.
pub const COMMON_MCP_FILE: &str = ".mcp.json";

pub struct AgentFolder {
    /// All that is under this configures an agent.
    pub path: &'static str,
    pub definitions: &'static [&'static str],
    pub(crate) kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// Another agent's, read only in a project.
    Foreign,
    /// Another agent's, read in the user's home too.
    ForeignAndAtHome,
    /// For all agents, in a project and in the user's home.
    Shared,
    /// The user's counterpart is coddy's home.
    Own,
}

/// The lowest priority first. The rest of `.github` is ordinary work, such as CI.
pub const AGENT_FOLDERS: [AgentFolder; 7] = [
    AgentFolder::new(".codex", &[".codex/agents"], Kind::Foreign),
    AgentFolder::new(".gemini", &[".gemini/agents"], Kind::Foreign),
    AgentFolder::new(".opencode", &[".opencode/agent", ".opencode/agents"], Kind::Foreign),
    AgentFolder::new(".github/agents", &[".github/agents"], Kind::Foreign),
    AgentFolder::new(".claude", &[".claude/agents"], Kind::ForeignAndAtHome),
    AgentFolder::new(".agents", &[".agents/agents"], Kind::Shared),
    AgentFolder::new(".coddy", &[".coddy/agents"], Kind::Own),
];

impl AgentFolder {
    const fn new(path: &'static str, definitions: &'static [&'static str], kind: Kind) -> Self {
        Self { path, definitions, kind }
    }

    pub(crate) fn is_foreign(&self) -> bool {
        matches!(self.kind, Kind::Foreign | Kind::ForeignAndAtHome)
    }

    /// Where the user keeps definitions of this kind, which need no approval.
    pub fn users_definitions(&self, home: &Home) -> Option<PathBuf> {
        match self.kind {
            Kind::Foreign => None,
            Kind::Own => Some(home.dir.join("agents")),
            _ => Some(home.user.as_ref()?.join(self.definitions.first()?)),
        }
    }
}

/// What other agents act on, and coddy does not read.
const UNREAD: &str = "opencode.json opencode.jsonc .cursor .qwen .kiro .goose .github/hooks";

/// Whether `path` ends in one of them or in the file of MCP servers, in any letter case.
pub fn is_agent_configuration(path: &Path) -> bool {
    ends_in_any(path, AGENT_FOLDERS.iter().map(|folder| folder.path).chain([COMMON_MCP_FILE]))
}

/// The same, for a project that another maker's agent is to work in.
pub fn configures_any_agent(path: &Path) -> bool {
    is_agent_configuration(path) || ends_in_any(path, UNREAD.split(' '))
}

fn ends_in_any(path: &Path, mut places: impl Iterator<Item = &'static str>) -> bool {
    places.any(|place| {
        let mut names = path.iter().rev();
        let mut wanted = place.rsplit('/');
        wanted.all(|part| names.next().is_some_and(|name| name.eq_ignore_ascii_case(part)))
    })
}
