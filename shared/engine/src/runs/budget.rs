//! What a run may spend, together with its descendants.

use coddy_store::{Event, Usage};
use parking_lot::Mutex;

use super::plan::Plan;

pub(crate) struct Budget {
    agent: String,
    tokens: Option<u64>,
    dollars: Option<f64>,
    spent: Mutex<Spent>,
}

#[derive(Default)]
struct Spent {
    usage: Usage,
    /// A model whose reply came without a cost.
    unpriced: Option<String>,
}

impl Budget {
    /// The least of what the settings, the definition and the call allow.
    pub(crate) fn of(plan: &Plan) -> Self {
        let Plan { config, definition, limits, .. } = plan;
        let tokens =
            [Some(config.subagents.token_budget), definition.token_budget, limits.token_budget];
        let dollars =
            [Some(config.subagents.cost_budget), definition.cost_budget, limits.cost_budget];
        Self {
            agent: definition.name.clone(),
            tokens: tokens.into_iter().flatten().filter(|&limit| limit > 0).min(),
            dollars: dollars.into_iter().flatten().filter(|&limit| limit > 0.0).reduce(f64::min),
            spent: Mutex::default(),
        }
    }

    pub fn see(&self, event: &Event) {
        match event {
            Event::Compacted(compacted) => self.spent.lock().usage += compacted.usage,
            Event::Discarded(usage) => self.spent.lock().usage += *usage,
            Event::Replied(reply) => {
                let mut spent = self.spent.lock();
                spent.usage += reply.usage;
                if self.dollars.is_some() && reply.usage.cost.is_none() {
                    spent.unpriced = Some(reply.model.clone());
                }
            }
            _ => {}
        }
    }

    /// Fails with the reason when no further request may be made.
    pub fn check(&self) -> Result<(), String> {
        let Spent { usage, unpriced } = &*self.spent.lock();
        let reached = |limit| format!("subagent {} reached its {limit}, with {usage}", self.agent);
        if let Some(limit) = self.tokens.filter(|&limit| usage.total_tokens() >= limit) {
            return Err(reached(format!("token_budget of {limit}")));
        }
        if let Some(limit) = self.dollars.filter(|&limit| usage.cost >= Some(limit)) {
            return Err(reached(format!("cost_budget of ${limit}")));
        }
        unpriced.as_ref().map_or(Ok(()), |model| {
            Err(format!(
                "the cost_budget of subagent {} cannot be kept, since a reply of {model} has no \
                 cost; set models[].price, or use token_budget",
                self.agent
            ))
        })
    }
}
