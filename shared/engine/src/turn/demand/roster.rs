//! The skills, subagents and workflows of which a turn's model may be told.

use coddy_catalog::{Catalog, Scope, Tool, WORKFLOW_SKILL, Workflows};

use crate::turn::Turn;

pub(super) struct Entry {
    pub name: String,
    /// For a subagent that awaits approval, only our own words on how to approve it.
    pub description: String,
    pub standing: Standing,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    /// Built in, or named in a `spawns` list. It is described however many others there are.
    Pinned,
    OfProject,
    OfUser,
    Unapproved,
}

impl Standing {
    fn of(scope: Scope) -> Self {
        match scope {
            Scope::Builtin => Self::Pinned,
            Scope::Project => Self::OfProject,
            Scope::User => Self::OfUser,
        }
    }
}

impl Entry {
    pub fn line(&self) -> String {
        format!("- {}: {}\n", self.name, self.description)
    }
}

pub(super) fn skills(turn: &Turn) -> Vec<Entry> {
    if !turn.toolbox.offers(Tool::LoadSkill) {
        return Vec::new();
    }
    let runs_workflows = turn.toolbox.offers(Tool::RunWorkflow);
    let visible = turn.profile.guidance.skills.iter().filter(|skill| !skill.is_hidden);
    let visible = visible.filter(|skill| runs_workflows || skill.name != WORKFLOW_SKILL);
    let entries = visible.map(|skill| Entry {
        name: skill.name.clone(),
        description: skill.description.clone(),
        standing: match &skill.path {
            None => Standing::Pinned,
            Some(path) if path.starts_with(&turn.profile.guidance.top) => Standing::OfProject,
            Some(_) => Standing::OfUser,
        },
    });
    entries.collect()
}

pub(super) fn subagents(turn: &Turn) -> Vec<Entry> {
    if !turn.toolbox.offers(Tool::SpawnAgent) {
        return Vec::new();
    }
    let capabilities = &turn.toolbox.capabilities;
    let catalog = Catalog::load(&turn.config, turn.session.project().root());
    catalog.skipped.iter().for_each(|skipped| turn.session.engine.warn_once(skipped.to_string()));
    let mut all = catalog.with_trust();
    all.retain(|(it, _)| !it.hidden && capabilities.check_spawn_of(&it.name).is_ok());
    let entries = all.into_iter().map(|(definition, is_trusted)| {
        let name = definition.name.clone();
        // Until it is approved, a checkout gets no line of its own to the model.
        if !is_trusted {
            let description = format!(
                "awaiting approval; the user must run `{}` (for a host: with --remote, or in \
                 Settings → Subagents)",
                catalog.approval_command(&name)
            );
            return Entry { name, description, standing: Standing::Unapproved };
        }
        let standing = match capabilities.names_subagent(&name) {
            true => Standing::Pinned,
            false => Standing::of(definition.scope),
        };
        Entry { name, description: definition.description.clone(), standing }
    });
    entries.collect()
}

pub(super) fn workflows(turn: &Turn) -> Vec<Entry> {
    if !turn.toolbox.offers(Tool::RunWorkflow) {
        return Vec::new();
    }
    let all = Workflows::load(&turn.config, turn.session.project().root());
    let entries = all.with_trust().map(|(workflow, is_trusted)| {
        let name = workflow.name.clone();
        if !is_trusted {
            let description =
                format!("awaiting approval; the user must run `coddy workflows trust {name}`");
            return Entry { name, description, standing: Standing::Unapproved };
        }
        let mut description = workflow.description.trim_end_matches('.').to_owned();
        description.extend(workflow.when_to_use.iter().map(|usage| format!(". Use: {usage}")));
        Entry { name, description, standing: Standing::of(workflow.scope) }
    });
    entries.collect()
}
