//! The tools of a turn: its capabilities, narrowed by its model's toolset. The same value says
//! what the model is told of and what it may call.

use std::sync::Arc;

use coddy_catalog::{CONFIGURE_SKILL, Capabilities, Listing, Tool, ToolFilter};
use coddy_config::text::clip;
use coddy_config::{Config, ModelConfig};
use coddy_store::ToolSpec;

use super::demand::finder;
use super::demand::lists::Lists;
use super::unlisted::{self, Asked};
use super::{Offer, Tools, choices, sandboxing};
use crate::mcp::McpTool;
use crate::session::Sandboxing;

/// The schemas of fewer tools cost no more than the finder's.
const MIN_ON_DEMAND: usize = 3;

pub(crate) struct Toolbox {
    tools: &'static dyn Tools,
    pub capabilities: Capabilities,
    toolset: Option<(String, ToolFilter)>,
    /// The first `listed_mcp` of them are in the request.
    mcp: Vec<Arc<McpTool>>,
    listed_mcp: usize,
    pub(super) lists: Lists,
    pub config: Arc<Config>,
    pub has_other_models: bool,
    pub has_skills: bool,
    pub can_interview: bool,
    pub is_in_repository: bool,
    /// What the system prompt says of it.
    pub sandboxing: Sandboxing,
    /// The skill that the `config_*` tools wait for has been loaded. No request depends on this.
    pub configures: bool,
}

impl Toolbox {
    pub fn new(
        tools: &'static dyn Tools,
        capabilities: Capabilities,
        model: &ModelConfig,
        config: &Arc<Config>,
    ) -> Self {
        let toolset = model.toolset.as_deref().and_then(|name| config.toolset(name));
        let toolset =
            toolset.map(|toolset| (toolset.name.clone(), ToolFilter::of_toolset(toolset)));
        Self {
            tools,
            capabilities,
            toolset,
            mcp: Vec::new(),
            listed_mcp: 0,
            lists: Lists::default(),
            config: config.clone(),
            has_other_models: config.models.len() > 1 || !model.levels().is_empty(),
            has_skills: false,
            can_interview: false,
            is_in_repository: false,
            sandboxing: Sandboxing::None,
            configures: false,
        }
    }

    pub fn offers(&self, tool: Tool) -> bool {
        self.admits(tool) && self.tools.offer(tool, self) == Offer::Yes
    }

    /// For a tool of either kind, which another session is offered.
    pub fn may_call(&self, name: &str) -> bool {
        match Tool::named(name) {
            Some(tool) => self.offers(tool),
            None => self.find_mcp(name).is_some(),
        }
    }

    fn admits(&self, tool: Tool) -> bool {
        self.capabilities.allows(tool.name()) && self.excluding_toolset(tool).is_none()
    }

    /// A tool that would be offered but for a setting, and what that setting is.
    pub fn switched_off(&self) -> Option<(Tool, &'static str)> {
        let mut admitted = Tool::ALL.iter().copied().filter(|&tool| self.admits(tool));
        admitted.find_map(|tool| match self.tools.offer(tool, self) {
            Offer::Off(setting) => Some((tool, setting)),
            Offer::Yes | Offer::NothingToWorkOn => None,
        })
    }

    pub fn offered(&self) -> impl Iterator<Item = Tool> {
        Tool::ALL.iter().copied().filter(|&tool| self.offers(tool))
    }

    /// The offered tools of which a request holds only the names.
    pub fn on_demand(&self) -> Vec<Tool> {
        let is_seldom = |tool: &Tool| {
            tool.listing() == Listing::OnDemand && self.asked(tool.name()) == Asked::Not
        };
        let tools: Vec<_> = self.offered().filter(is_seldom).collect();
        if tools.len() < MIN_ON_DEMAND { Vec::new() } else { tools }
    }

    fn asked(&self, name: &str) -> Asked {
        let toolset = self.toolset.as_ref().map(|(_, filter)| filter);
        if self.capabilities.names_tool(name) || toolset.is_some_and(|it| it.names(name)) {
            Asked::ByName
        } else if self.capabilities.asks_for(name) || toolset.is_some_and(|it| it.asks_for(name)) {
            Asked::ByPrefix
        } else {
            Asked::Not
        }
    }

    /// The MCP tools that a request lists, and the others.
    pub(super) fn mcp_by_listing(&self) -> (&[Arc<McpTool>], &[Arc<McpTool>]) {
        self.mcp.split_at(self.listed_mcp)
    }

    /// The tools that a request lists.
    pub fn specs(&self) -> Vec<Arc<ToolSpec>> {
        let on_demand = self.on_demand();
        let listed = self.offered().filter(|tool| !on_demand.contains(tool));
        let mut specs: Vec<_> = listed.map(|tool| self.spec(tool)).collect();
        if !on_demand.is_empty() || self.lists.is_abridged {
            let is_child = self.capabilities.depth() > 0;
            let names: Vec<_> = on_demand.iter().map(|&it| finder::entry(it, is_child)).collect();
            specs.push(Arc::new(finder::spec(&names, self.lists.is_abridged)));
        }
        specs.extend(self.mcp_by_listing().0.iter().map(|tool| tool.spec.clone()));
        specs
    }

    fn spec(&self, tool: Tool) -> Arc<ToolSpec> {
        let spec = self.tools.advertised(tool);
        match tool {
            Tool::RunCommand => sandboxing::with_needs(spec, self.sandboxing),
            Tool::SpawnAgent if !self.config.runners.is_empty() => {
                with_runners(&spec, &self.config)
            }
            _ => spec,
        }
    }

    /// Every offered tool whose name is wanted, listed or not.
    pub fn specs_where(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<Arc<ToolSpec>> {
        let own = self.offered().filter(|tool| is_wanted(tool.name()));
        let of_servers = self.mcp.iter().map(|tool| &tool.spec).filter(|it| is_wanted(&it.name));
        own.map(|tool| self.spec(tool)).chain(of_servers.cloned()).collect()
    }

    /// Takes those of `tools` that the capabilities and the toolset let through.
    pub fn admit_mcp(&mut self, mut tools: Vec<Arc<McpTool>>) {
        tools.retain(|tool| {
            self.capabilities.allows(&tool.spec.name)
                && self.toolset.as_ref().is_none_or(|(_, filter)| filter.admits(&tool.spec.name))
        });
        self.listed_mcp = unlisted::arrange(&mut tools, |name| self.asked(name));
        self.mcp = tools;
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
            if tool.is_about_config() && !self.configures {
                return Err(format!(
                    "tool {name} is not available yet: load the skill {CONFIGURE_SKILL} first"
                ));
            }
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
            _ => {
                let own = self.offered().map(Tool::name);
                if tool.is_some() || self.mcp.is_empty() {
                    format!("the tools are {}", Vec::from_iter(own).join(", "))
                } else {
                    let of_servers = self.mcp.iter().map(|tool| tool.spec.name.as_str());
                    choices(
                        name,
                        &Vec::from_iter(of_servers.chain(own.map(|name| -> &str { name }))),
                    )
                }
            }
        };
        Err(format!("tool {} is not available {place}: {why}", clip(name, 80)))
    }

    fn excluding_toolset(&self, tool: Tool) -> Option<&str> {
        let (name, filter) = self.toolset.as_ref()?;
        (!tool.is_about_memory() && !filter.admits(tool.name())).then_some(name)
    }
}

/// Only those who have runners pay for the argument.
fn with_runners(spawn: &ToolSpec, config: &Config) -> Arc<ToolSpec> {
    let names = |is_coddy: bool| {
        let of_kind = config.runners.iter().filter(|it| it.is_coddy() == is_coddy);
        Vec::from_iter(of_kind.map(|it| it.name.as_str())).join(", ")
    };
    let kinds = [("other machines", names(true)), ("other makers' agents", names(false))];
    let kinds = kinds
        .iter()
        .filter(|it| !it.1.is_empty())
        .map(|(kind, names)| format!(" {kind}: {names}."));
    let description = format!(
        "Omit unless the user asks for one. It does the work in a copy, which you land. The runners are{}",
        String::from_iter(kinds)
    );
    let mut spec = spawn.clone();
    spec.parameters["properties"]["runner"] =
        serde_json::json!({"type": "string", "description": description});
    Arc::new(spec)
}
