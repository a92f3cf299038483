//! What a run may spend, together with its descendants.

use std::sync::OnceLock;

use coddy_store::{Event, Purpose, Usage};

use super::plan::Plan;

pub(super) struct Budget {
    agent: String,
    pub tokens: Option<u64>,
    pub dollars: Option<f64>,
    /// By the runs that this one goes on from, after a question or a kill.
    spent_before: Usage,
    /// A model whose reply came without a cost.
    unpriced: OnceLock<String>,
}

impl Budget {
    /// The least of what the settings, the definition and the call allow.
    pub fn of(plan: &Plan, spent_before: Usage) -> Self {
        let (config, definition, limits) = (&plan.config, &plan.terms.definition, &plan.limits);
        // The settings hold for each agent of a workflow, and not for their sum.
        let settings = Some(&config.subagents).filter(|_| plan.spec.purpose != Purpose::Workflow);
        let tokens =
            [settings.map(|it| it.token_budget), definition.token_budget, limits.token_budget];
        let dollars =
            [settings.map(|it| it.cost_budget), definition.cost_budget, limits.cost_budget];
        Self {
            agent: definition.name.clone(),
            tokens: tokens.into_iter().flatten().filter(|&limit| limit > 0).min(),
            dollars: dollars.into_iter().flatten().filter(|&limit| limit > 0.0).reduce(f64::min),
            spent_before,
            unpriced: OnceLock::new(),
        }
    }

    pub fn is_set(&self) -> bool {
        self.tokens.is_some() || self.dollars.is_some()
    }

    pub fn see(&self, event: &Event) {
        if let Event::Replied(reply) = event
            && self.dollars.is_some()
            && reply.usage.cost.is_none()
        {
            self.unpriced.get_or_init(|| reply.model.clone());
        }
    }

    /// Fails with the reason when no further request may be made.
    pub fn check(&self, mut usage: Usage) -> Result<(), String> {
        usage += self.spent_before;
        let reached = |limit| format!("subagent {} reached its {limit}, with {usage}", self.agent);
        if let Some(limit) = self.tokens.filter(|&limit| usage.total_tokens() >= limit) {
            return Err(reached(format!("token_budget of {limit}")));
        }
        if let Some(limit) = self.dollars.filter(|&limit| usage.cost >= Some(limit)) {
            return Err(reached(format!("cost_budget of ${limit}")));
        }
        self.unpriced.get().map_or(Ok(()), |model| {
            Err(format!(
                "the cost_budget of subagent {} cannot be kept, since a reply of {model} has no \
                 cost; set models[].price, or use token_budget",
                self.agent
            ))
        })
    }
}
