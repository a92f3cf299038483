//! The limits on subagents that a project may set, as numbers of which the lower is the narrower.

use coddy_config::Config;

#[derive(Debug, Clone, Copy, PartialEq, strum::Display, strum::EnumString)]
pub(super) enum Limit {
    #[strum(serialize = "subagents.enable")]
    Enable,
    #[strum(serialize = "subagents.max_depth")]
    Depth,
    #[strum(serialize = "subagents.max_concurrent")]
    Concurrent,
    #[strum(serialize = "tools.background.max_concurrent")]
    ConcurrentInSession,
    #[strum(serialize = "subagents.max_spawns_per_turn")]
    SpawnsPerTurn,
    #[strum(serialize = "subagents.max_turns")]
    Turns,
    #[strum(serialize = "subagents.default_timeout_seconds")]
    Seconds,
    #[strum(serialize = "subagents.token_budget")]
    Tokens,
    #[strum(serialize = "subagents.cost_budget")]
    Cost,
    #[strum(serialize = "workflows.max_agents")]
    WorkflowAgents,
}

impl Limit {
    /// Infinite where the settings have no limit.
    pub fn get(self, config: &Config) -> f64 {
        let subagents = &config.subagents;
        let or_none = |value: f64| if value > 0.0 { value } else { f64::INFINITY };
        match self {
            Self::Enable => subagents.enable.into(),
            Self::Depth => subagents.max_depth.into(),
            Self::Concurrent => subagents.max_concurrent as f64,
            Self::ConcurrentInSession => config.tools.background.max_concurrent as f64,
            Self::SpawnsPerTurn => subagents.max_spawns_per_turn as f64,
            Self::Turns if subagents.max_turns == 0 => or_none(config.agent.max_turns.into()),
            Self::Turns => subagents.max_turns.into(),
            Self::Seconds => subagents.default_timeout_seconds as f64,
            Self::Tokens => or_none(subagents.token_budget as f64),
            Self::Cost => or_none(subagents.cost_budget),
            Self::WorkflowAgents => config.workflows.max_agents as f64,
        }
    }

    pub fn set(self, config: &mut Config, value: f64) {
        let subagents = &mut config.subagents;
        match self {
            Self::Enable => subagents.enable = value > 0.0,
            Self::Depth => subagents.max_depth = value as u32,
            Self::Concurrent => subagents.max_concurrent = value as usize,
            Self::ConcurrentInSession => config.tools.background.max_concurrent = value as usize,
            Self::SpawnsPerTurn => subagents.max_spawns_per_turn = value as usize,
            Self::Turns => subagents.max_turns = value as u32,
            Self::Seconds => subagents.default_timeout_seconds = value as u64,
            Self::Tokens => subagents.token_budget = value as u64,
            Self::Cost => subagents.cost_budget = value,
            Self::WorkflowAgents => config.workflows.max_agents = value as usize,
        }
    }
}
