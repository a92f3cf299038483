//! The sections of `config.yaml`, with their defaults.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{
    Env, Home, ModelConfig, PermissionMode, ProjectTrust, ProviderConfig, Secret, Secrets, Toolset,
};

/// Declares a section, each key beside its default.
macro_rules! section {
    ($name:ident { $($(#[$meta:meta])* $key:ident: $kind:ty = $default:expr),+ $(,)? }) => {
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct $name {
            $($(#[$meta])* pub $key: $kind,)+
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $default,)+ }
            }
        }
    };
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Config {
    pub providers: Vec<ProviderConfig>,
    pub models: Vec<ModelConfig>,
    pub toolsets: Vec<Toolset>,
    pub workspaces: Vec<WorkspaceSettings>,
    pub agent: AgentSettings,
    pub tools: ToolSettings,
    pub subagents: SubagentSettings,
    pub workflows: WorkflowSettings,
    pub runners: Vec<crate::RunnerSettings>,
    pub compaction: CompactionSettings,
    pub memory: MemorySettings,
    pub instructions: InstructionSettings,
    pub hooks: HookSettings,
    pub rules: RuleSettings,
    pub skills: SkillSettings,
    pub sessions: SessionSettings,
    pub scheduler: SchedulerSettings,
    pub mcp: McpSettings,
    /// The Go program's older list. It may hold keys, so it is never shown.
    #[serde(skip_serializing)]
    pub mcp_servers: serde_json::Value,
    pub httpserver: HostSettings,
    pub gateways: GatewaySettings,
    pub logger: LoggerSettings,
    pub decisions: DecisionSettings,

    #[serde(skip)]
    pub home: Home,
    /// The file this was read from, which need not exist.
    #[serde(skip)]
    pub file: PathBuf,
    #[serde(skip)]
    pub env: Env,
    #[serde(skip)]
    pub secrets: Secrets,
    /// What `ollama/NAME` uses unless a provider has that name.
    #[serde(skip)]
    pub ollama: ProviderConfig,
    /// `--permission-mode`, which is for this process only.
    #[serde(skip)]
    pub permission_flag: Option<PermissionMode>,
    /// What the file asks for that this program does not do.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

impl Config {
    /// The host's token, if the environment or the file gives one.
    pub fn given_host_token(&self) -> Option<Secret> {
        let of_variable = self.env.get("CODDY_HTTP_TOKEN").map(Secret::new);
        let given = of_variable.or_else(|| self.httpserver.auth_token.clone());
        given.filter(|token| !token.expose().is_empty())
    }

    /// That, or else the one that a host has made in this home.
    pub fn host_token(&self) -> Option<Secret> {
        let kept =
            || crate::text::read_if_present(&self.home.host_token_file()).ok()?.map(Secret::new);
        self.given_host_token().or_else(kept).filter(|token| !token.expose().is_empty())
    }

    pub fn sessions_dir(&self) -> PathBuf {
        self.home.locate(self.sessions.dir.as_deref().unwrap_or("sessions"), &self.home.dir)
    }
}

section!(AgentSettings {
    model: Option<String> = None,
    /// Model requests in one turn. 0 is no cap.
    max_turns: u32 = 165,
    llm_retry_max: u32 = 3,
    llm_retry_base_ms: u64 = 1_000,
    llm_first_token_timeout_ms: u64 = 90_000,
    llm_stream_idle_timeout_ms: u64 = 300_000,
});

section!(ToolSettings {
    permission_mode: PermissionMode = PermissionMode::Ask,
    command_allowlist: Vec<String> = Vec::new(),
    /// Lines that a project allows without further arguments.
    #[serde(skip)]
    exact_commands: Vec<String> = Vec::new(),
    /// For the settings of a project that widen these.
    project_trust: ProjectTrust = ProjectTrust::Ask,
    /// Patterns of the MCP, web and workflow tools that run unasked.
    allow: Vec<String> = Vec::new(),
    /// Rules for calls that are refused in every mode.
    deny: Vec<String> = Vec::new(),
    output_limits: OutputLimits = OutputLimits::default(),
    sandbox: SandboxSettings = SandboxSettings::default(),
    background: BackgroundSettings = BackgroundSettings::default(),
    websearch: WebSearchSettings = WebSearchSettings::default(),
});

section!(WebSearchSettings {
    searxng_url: Option<String> = None,
    brave_api_key: Option<Secret> = None,
});

section!(MemorySettings {
    enable: bool = false,
    /// Empty is the chat's.
    model: String = String::new(),
    fallback_models: Vec<String> = Vec::new(),
    /// The global root. Empty is `<home>/memory`.
    dir: String = String::new(),
    wait_seconds: u64 = 20,
    timeout_seconds: u64 = 300,
    keep_runs: usize = 20,
    recall_max_turns: u32 = 6,
    persist_max_turns: u32 = 12,
    max_search_hits: usize = 8,
    max_note_chars: usize = 900,
    additional_prompt: String = String::new(),
});

section!(SandboxSettings {
    /// False makes coddy act as on a system that has no sandbox.
    enable: bool = true,
    /// Further files and folders that sandboxed commands may read.
    readable: Vec<String> = Vec::new(),
    /// Further ones that they may really write to.
    writable: Vec<String> = Vec::new(),
    /// The names of further variables that they inherit.
    variables: Vec<String> = Vec::new(),
});

// In lines, unless the name says bytes. 0 lines lifts the limit, and the one on bytes with it.
section!(OutputLimits {
    read: usize = 1_000,
    grep: usize = 200,
    glob: usize = 300,
    print_tree: usize = 400,
    run_command: usize = 500,
    webfetch: usize = 800,
    websearch: usize = 200,
    default: usize = 1_000,
    command_bytes: usize = 16_384,
    grep_bytes: usize = 24_576,
    mcp_bytes: usize = 32_768,
});

section!(BackgroundSettings {
    enable: bool = true,
    /// Children of one session.
    max_concurrent: usize = 5,
    /// Commands of one session.
    max_commands: usize = 10,
    /// For each command in the background. 0 is none.
    max_command_seconds: u64 = 0,
    default_timeout_seconds: u64 = 900,
    max_timeout_seconds: u64 = 3_600,
    output_buffer_bytes: usize = 262_144,
});

section!(SubagentSettings {
    enable: bool = true,
    dirs: Vec<String> = Vec::new(),
    /// For one folder with its subfolders.
    max_definitions: usize = 200,
    project_trust: ProjectTrust = ProjectTrust::Ask,
    max_concurrent: usize = 4,
    max_depth: u32 = 1,
    default_timeout_seconds: u64 = 1_800,
    /// 0 follows `agent.max_turns`.
    max_turns: u32 = 0,
    when_full: WhenFull = WhenFull::Refuse,
    auto_stop_when_done: bool = true,
    startup_grace_seconds: u64 = 60,
    /// For each child with its descendants. 0 is none.
    token_budget: u64 = 0,
    cost_budget: f64 = 0.0,
    max_spawns_per_turn: usize = 256,
    /// The check of a landing that names none.
    land_check: Option<String> = None,
});

section!(WorkflowSettings {
    /// For one run, with the workflows that it calls.
    max_agents: usize = 25_000,
});

/// What becomes of a chat's spawn when every slot is taken.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WhenFull {
    Refuse,
    Queue,
}

/// Bounds the tools of every session under `path`, children included.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WorkspaceSettings {
    pub path: String,
    pub toolset: String,
}

section!(CompactionSettings {
    enable: bool = true,
    auto_enable: bool = true,
    threshold_percent: u64 = 80,
    /// What `/compact` leaves as it is.
    keep_recent_turns: usize = 2,
    model: Option<String> = None,
});

section!(InstructionSettings { files: Vec<String> = Vec::new() });

section!(HookSettings {
    enable: bool = true,
    /// Empty stands for the usual four.
    files: Vec<String> = Vec::new(),
    project_trust: ProjectTrust = ProjectTrust::Ask,
});

section!(RuleSettings { auto_discover: bool = true });

section!(SkillSettings { dirs: Vec<String> = Vec::new(), auto_discovery: bool = true });

section!(SessionSettings { dir: Option<String> = None, });

section!(SchedulerSettings {
    enable: bool = false,
    /// Runs in flight at once, of all jobs.
    max_queue: usize = 10,
    timeout: String = "30m".into(),
    /// Runs kept of each job.
    retain_sessions: usize = 5,
    project_trust: ProjectTrust = ProjectTrust::Ask,
});

section!(McpSettings {
    project_trust: ProjectTrust = ProjectTrust::Ask,
    /// How long a chat that nobody has open keeps its servers. 0 is for ever.
    idle_timeout_seconds: u64 = 300,
});

section!(HostSettings {
    host: String = "127.0.0.1".into(),
    port: u16 = 12_345,
    auth_token: Option<Secret> = None,
    /// Plain HTTP off loopback, as a host or as a client.
    allow_insecure: bool = false,
    /// Names that the host goes by, beside its addresses and `localhost`.
    allowed_hosts: Vec<String> = Vec::new(),
    tls: Option<TlsFiles> = None,
    remotes: Vec<RemoteEntry> = Vec::new(),
});

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TlsFiles {
    pub cert: String,
    pub key: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RemoteEntry {
    pub name: String,
    pub url: String,
    pub token: Option<Secret>,
}

section!(GatewaySettings {
    telegram: BotSettings = BotSettings::default(),
    pachca: BotSettings = BotSettings::default(),
});

section!(BotSettings {
    enable: bool = false,
    token: Option<Secret> = None,
    api_base: Option<String> = None,
    proxy: Option<String> = None,
    /// The only people whom the bot answers.
    admins: Vec<i64> = Vec::new(),
    default_isolation: Isolation = Isolation::Individual,
    chats: Vec<BotChat> = Vec::new(),
    /// For Pachca, which has no long polls.
    poll_interval_seconds: u64 = 2,
});

impl BotSettings {
    pub fn isolation_in(&self, chat: i64) -> Isolation {
        let own = self.chats.iter().find(|each| each.chat_id == chat);
        own.and_then(|own| own.isolation).unwrap_or(self.default_isolation)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BotChat {
    pub chat_id: i64,
    pub isolation: Option<Isolation>,
}

/// Whether each person in a group has a session, or all have one.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Isolation {
    Individual,
    Shared,
    /// Like `Shared`, since only admins are answered.
    Admin,
}

section!(LoggerSettings {
    level: LogLevel = LogLevel::Info,
    file: Option<String> = None,
});

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Debug,
    Info,
    #[serde(alias = "warning")]
    Warn,
    Error,
}

// A safety check that this program does not have. Switched on, it makes every command ask.
section!(DecisionSettings { enable: bool = false });

/// Gives each of these keys of a section its default, if it is 0 or empty.
macro_rules! fill {
    ($section:expr, $kind:ident: $($key:ident),+) => {
        $(if is_zero(&$section.$key) {
            $section.$key = $kind::default().$key;
        })+
    };
}

fn is_zero<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Config {
    /// For these keys 0 stands for the default.
    pub(crate) fn fill_zeroes(&mut self) {
        fill!(self.agent, AgentSettings: llm_retry_base_ms);
        fill!(self.compaction, CompactionSettings: threshold_percent);
        fill!(self.scheduler, SchedulerSettings: max_queue, timeout, retain_sessions);
        fill!(self.tools.background, BackgroundSettings:
            max_concurrent, max_commands, default_timeout_seconds, max_timeout_seconds,
            output_buffer_bytes);
        fill!(self.tools.output_limits, OutputLimits: command_bytes, grep_bytes, mcp_bytes);
        fill!(self.memory, MemorySettings: timeout_seconds, keep_runs, recall_max_turns,
            persist_max_turns, max_search_hits, max_note_chars);
        fill!(self.workflows, WorkflowSettings: max_agents);
        fill!(self.subagents, SubagentSettings: max_definitions, max_spawns_per_turn,
            max_concurrent, default_timeout_seconds, startup_grace_seconds);
    }
}
