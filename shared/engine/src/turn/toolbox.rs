//! The tools of a turn: its capabilities, narrowed by its model's toolset. The same value says
//! what the model is told of and what it may call.

use std::sync::Arc;

use coddy_catalog::{Capabilities, Tool, ToolFilter};
use coddy_config::text::clip;
use coddy_config::{Config, ModelConfig};
use coddy_store::ToolSpec;

use super::Tools;
use crate::mcp::McpTool;

pub(crate) struct Toolbox {
    capabilities: Capabilities,
    toolset: Option<(String, ToolFilter)>,
    mcp: Vec<Arc<McpTool>>,
    has_background: bool,
    has_search_engine: bool,
    compacts: bool,
    has_other_models: bool,
    pub has_skills: bool,
    pub can_interview: bool,
    pub is_in_repository: bool,
    /// The skill that brings the `config_*` tools has been loaded.
    pub configures: bool,
}

impl Toolbox {
    pub fn new(capabilities: Capabilities, model: &ModelConfig, config: &Config) -> Self {
        let toolset = model.toolset.as_deref().and_then(|name| config.toolset(name));
        let toolset =
            toolset.map(|toolset| (toolset.name.clone(), ToolFilter::of_toolset(toolset)));
        Self {
            capabilities,
            toolset,
            mcp: Vec::new(),
            has_background: config.tools.background.enable,
            has_search_engine: crate::web::SearchEngine::of(config).is_some(),
            compacts: config.compaction.enable,
            has_other_models: config.models.len() > 1 || !model.levels().is_empty(),
            has_skills: false,
            can_interview: false,
            is_in_repository: false,
            configures: false,
        }
    }

    pub fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    pub fn offers(&self, tool: Tool) -> bool {
        self.has_use(tool)
            && self.capabilities.allows(tool.name())
            && self.excluding_toolset(tool).is_none()
    }

    /// A tool with nothing to work on would only cost tokens.
    fn has_use(&self, tool: Tool) -> bool {
        match tool {
            _ if tool.is_about_tasks() => {
                self.has_background
                    && (self.offers(Tool::RunCommand) || self.offers(Tool::SpawnAgent))
            }
            Tool::WebSearch => self.has_search_engine,
            _ if tool.is_about_config() => self.configures,
            _ if tool.is_about_worktrees() => self.is_in_repository,
            Tool::LoadSkill => self.has_skills,
            Tool::KeepResult => {
                self.compacts && (self.offers(Tool::Read) || self.offers(Tool::Grep))
            }
            Tool::Question => self.can_interview,
            Tool::SwitchModel => self.has_other_models,
            _ => true,
        }
    }

    /// A tool that would be offered but for a setting, and what that setting is.
    pub fn switched_off(&self) -> Option<(Tool, &'static str)> {
        let is_admitted = |&tool: &Tool| {
            self.capabilities.allows(tool.name()) && self.excluding_toolset(tool).is_none()
        };
        Tool::ALL.iter().copied().filter(is_admitted).find_map(|tool| match tool {
            Tool::WebSearch if !self.has_search_engine => {
                Some((tool, "tools.websearch.searxng_url or tools.websearch.brave_api_key"))
            }
            _ if tool.is_about_tasks() && !self.has_background => {
                Some((tool, "tools.background.enable"))
            }
            _ => None,
        })
    }

    pub fn offered(&self) -> impl Iterator<Item = Tool> {
        Tool::ALL.iter().copied().filter(|&tool| self.offers(tool))
    }

    pub fn specs(&self, tools: &dyn Tools) -> Vec<Arc<ToolSpec>> {
        let of_servers = self.mcp.iter().map(|tool| tool.spec.clone());
        self.offered().filter_map(|tool| tools.spec(tool)).chain(of_servers).collect()
    }

    /// Takes those of `tools` that the capabilities and the toolset let through.
    pub fn admit_mcp(&mut self, mut tools: Vec<Arc<McpTool>>) {
        tools.retain(|tool| {
            self.capabilities.allows(&tool.spec.name)
                && self.toolset.as_ref().is_none_or(|(_, filter)| filter.admits(&tool.spec.name))
        });
        self.mcp = tools;
    }

    /// Of the servers that have a tool here.
    pub fn mcp_instructions(&self) -> String {
        McpTool::instructions_of(&self.mcp)
    }

    pub fn find_mcp(&self, name: &str) -> Option<Arc<McpTool>> {
        self.mcp.iter().find(|tool| tool.spec.name == name).cloned()
    }

    pub fn is_empty(&self) -> bool {
        self.mcp.is_empty() && self.offered().next().is_none()
    }

    /// The tool that a call names, or why the call cannot run.
    pub fn find(&self, name: &str) -> Result<Tool, String> {
        let tool = Tool::named(name);
        if let Some(tool) = tool.filter(|&tool| self.offers(tool)) {
            return Ok(tool);
        }
        let mode = self.capabilities.mode();
        let place = match tool {
            _ if self.capabilities.depth() > 0 => "to this subagent".to_owned(),
            Some(tool) if !tool.is_offered_in(mode) => format!("in {mode} mode"),
            _ => "in this session".to_owned(),
        };
        let spawning = (tool == Some(Tool::SpawnAgent)).then(|| self.capabilities.check_spawning());
        let why = match (spawning, tool.and_then(|tool| self.excluding_toolset(tool))) {
            (Some(Err(why)), _) if Tool::SpawnAgent.is_offered_in(mode) => why,
            (_, Some(toolset)) => format!("the model's toolset {toolset} leaves it out"),
            _ => format!(
                "the tools are {}",
                self.offered().map(Tool::name).collect::<Vec<_>>().join(", ")
            ),
        };
        Err(format!("tool {} is not available {place}: {why}", clip(name, 80)))
    }

    fn excluding_toolset(&self, tool: Tool) -> Option<&str> {
        let (name, filter) = self.toolset.as_ref()?;
        (!tool.is_about_memory() && !filter.admits(tool.name())).then_some(name)
    }
}
