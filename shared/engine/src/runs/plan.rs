//! The checks between a `spawn_agent` call and a run. Each refusal names what would change it.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use coddy_catalog::{
    Approved, Capabilities, Catalog, Definition, Effect, Guidance, Hooks, Tool, WriteScope,
};
use coddy_config::text::clip;
use coddy_config::{Config, ModelConfig, WhenFull};
use coddy_store::{CallLimits, SessionId, SessionMeta};

use super::choices::{choose_model, choose_name, choose_reasoning, is_isolated, limits, timeout};
use super::isolation::{self, Checkout};
use super::{Spawn, check_size, hooks, resume};
use crate::session::tasks::{BatchId, Claim};
use crate::session::{Purpose, Session};
use crate::turn::{Batch, Toolbox, Tools, Turn};

/// A spawn that passed every check but the caps.
#[derive(Clone)]
pub(crate) struct Plan {
    pub purpose: Purpose,
    pub call: Spawn,
    pub config: Arc<Config>,
    pub definition: Approved,
    pub capabilities: Capabilities,
    pub limits: CallLimits,
    pub is_isolated: bool,
    /// Of an isolated child, once it has been located.
    pub checkout: Option<Checkout>,
    pub uses_grants: bool,
    pub model: String,
    pub reasoning: Option<String>,
    pub timeout: Duration,
    pub guidance: Arc<Guidance>,
    pub hooks: Arc<Hooks>,
    pub child: SessionId,
    pub label: String,
    /// The child that this run continues.
    pub resumes: Option<SessionMeta>,
    pub is_background: bool,
    pub notifies: bool,
    /// Wishes of the definition that could not be met, for the task's log.
    pub notes: Vec<String>,
}

impl Plan {
    pub fn check(call: Spawn, turn: &Turn, batch: &Batch) -> Result<Self, String> {
        let session = &turn.session;
        let config = session.engine.config().map_err(|error| error.to_string())?;
        let parent = turn.capabilities(&config);
        parent.check_spawning()?;
        check_size("prompt", &call.prompt)?;
        let unstarted = call.resume.as_ref().and_then(|name| resume::unstarted(session, name));
        let (call, child, resumes) = match (unstarted, &call.resume) {
            (Some((child, runs)), _) => (resume::late_start(turn, &runs, call)?, child, None),
            (None, Some(name)) => {
                let meta = resume::find(session, name)?;
                (call, meta.id.clone(), Some(meta))
            }
            (None, None) => (call, SessionId::mint(), None),
        };

        let catalog =
            batch.catalog.get_or_init(|| Catalog::load(&config, session.workspace().root()));
        let definition = find(catalog, choose_name(&call, resumes.as_ref())?, &parent)?;
        // A resumed run does not name its agent, so the gate could not judge this.
        let rule = turn.rules.on_call(Tool::SpawnAgent.name(), Some(&definition.name));
        if let Some(rule) = rule.filter(|rule| rule.effect == Effect::Deny) {
            return Err(format!("permission not granted: {rule}"));
        }
        let definition = catalog.approve(definition).map_err(|refusal| refusal.to_string())?;
        let limits = limits(&call, resumes.as_ref());
        let mut capabilities = parent.narrow(&definition, &config.subagents);
        for globs in &limits.write_scopes {
            capabilities = capabilities.scoped(WriteScope::new(globs)?);
        }
        let mut notes = Vec::new();
        let earlier_model = resumes.as_ref().and_then(|meta| meta.selected_model_id.as_ref());
        let model = &choose_model(
            &call,
            [earlier_model, definition.model.as_ref()],
            turn,
            &config,
            &mut notes,
        )?;
        check_tools(&definition, &capabilities, model, session, &config, turn.profile.tools)?;
        let reasoning = choose_reasoning(&call, &definition, turn, model, &mut notes)?;
        notes.iter().for_each(|note| {
            session.engine.warn_once(format!("subagent {}: {note}", definition.name))
        });

        let is_background = definition.background || call.background == Some(true);
        if is_background {
            turn.check_background()?;
        }
        let kept_title = resumes
            .as_ref()
            .and_then(SessionMeta::shown_title)
            .filter(|_| call.description.is_none());

        Ok(Self {
            label: kept_title.map_or_else(|| call.label(&definition.name), str::to_owned),
            notifies: is_background && turn.notifies(call.notify_on_finish),
            guidance: turn.guidance.clone(),
            hooks: turn.hooks.clone(),
            child,
            is_isolated: is_isolated(&call, &definition, resumes.as_ref())?,
            purpose: Purpose::Delegated,
            checkout: None,
            limits,
            is_background,
            resumes,
            uses_grants: session.run().is_none_or(|run| run.uses_grants)
                && capabilities.permission_mode() == parent.permission_mode(),
            timeout: timeout(&call, definition.timeout_seconds, &config),
            model: model.model.clone(),
            call,
            config,
            definition,
            capabilities,
            reasoning,
            notes,
        })
    }

    /// The checks that have to wait for git and for hooks.
    pub async fn clear(self, parent: &Session, turn: &Turn) -> Result<Self, String> {
        count_spawn(turn)?;
        hooks::before_start(isolation::locate(self, parent).await?, turn).await
    }

    pub fn claim(&self, parent: &Session, batch: Option<BatchId>) -> Claim {
        let holds_no_slot = parent.run().is_none() && !parent.is_detached();
        let queues = holds_no_slot && self.config.subagents.when_full == WhenFull::Queue;
        Claim { batch, queues, ..Claim::for_agent(parent.id(), &self.config) }
    }

    /// Whether an idle child may take another turn on these terms: its definition is unchanged
    /// and still approved, and nothing that it needs has been turned off.
    pub fn still_holds(&self, parent: &Session) -> bool {
        parent.engine.config().is_ok_and(|config| {
            let catalog = Catalog::load(&config, parent.workspace().root());
            let same = catalog
                .get(&self.definition.name)
                .filter(|now| now.digest == self.definition.digest);
            config.tools.background.enable
                && parent.capabilities(&config).check_spawning().is_ok()
                && same.is_some_and(|definition| catalog.approve(definition).is_ok())
        })
    }

    pub fn max_turns(&self) -> u32 {
        if self.purpose == Purpose::Memory {
            return self.config.memory.recall_max_turns.max(self.config.memory.persist_max_turns);
        }
        let for_subagents = Some(self.config.subagents.max_turns).filter(|&turns| turns > 0);
        self.definition.max_turns.or(for_subagents).unwrap_or(self.config.agent.max_turns)
    }
}

pub(crate) fn count_spawn(turn: &Turn) -> Result<(), String> {
    let limit = turn.config.subagents.max_spawns_per_turn;
    if turn.lineage.spawns.fetch_add(1, Ordering::Relaxed) < limit {
        return Ok(());
    }
    Err(format!(
        "this turn has started {limit} subagents, at any depth, which is the limit \
         (subagents.max_spawns_per_turn); finish with what they reported"
    ))
}

fn find<'a>(
    catalog: &'a Catalog,
    name: &str,
    parent: &Capabilities,
) -> Result<&'a Arc<Definition>, String> {
    let definition = catalog.get(name).ok_or_else(|| {
        let visible =
            catalog.definitions().filter(|d| !d.hidden && parent.check_spawn_of(&d.name).is_ok());
        let names: Vec<_> = visible.map(|definition| definition.name.as_str()).collect();
        format!("unknown subagent {:?}; available: {}", clip(name, 80), names.join(", "))
    })?;
    parent.check_spawn_of(name).map(|()| definition)
}

pub(crate) fn check_tools(
    definition: &Definition,
    capabilities: &Capabilities,
    model: &ModelConfig,
    parent: &Session,
    config: &Arc<Config>,
    tools: &'static dyn Tools,
) -> Result<(), String> {
    let name = &definition.name;
    let wants_none =
        definition.tools.as_ref().is_some_and(Vec::is_empty) && definition.dropped_tools.is_empty();
    let mut toolbox = Toolbox::new(tools, capabilities.clone(), model, config);
    toolbox.admit_mcp(parent.mcp.tools());
    if wants_none || !toolbox.is_empty() {
        return Ok(());
    }
    if let Some((tool, setting)) = toolbox.switched_off() {
        return Err(format!(
            "subagent {name} would have no tools: {} is off until the user sets {setting}",
            tool.name()
        ));
    }
    Err(match &model.toolset {
        Some(toolset) if Tool::ALL.iter().any(|tool| capabilities.allows(tool.name())) => format!(
            "subagent {name} would have no tools: model {} has the toolset {toolset}, which \
             admits none of them",
            model.model
        ),
        _ if !definition.dropped_tools.is_empty() => format!(
            "subagent {name} would have no tools: these entries of its tools grant nothing: {}. \
             The user can see why with `coddy agents check`",
            clip(&definition.dropped_tools.join(", "), 1_000)
        ),
        _ => format!(
            "subagent {name} would have no tools: none of its tools ({}) is left by its \
             disallowed_tools, its mode and the tools of this session",
            definition.tools.as_deref().unwrap_or(&["*".into()]).join(", ")
        ),
    })
}
