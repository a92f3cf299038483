//! The checks between a spec and a run. Each refusal names what would change it.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use coddy_catalog::{
    Capabilities, Catalog, CommandScope, Definition, Effect, Guidance, Hooks, Tool, WriteScope,
};
use coddy_config::text::{clip, one_line};
use coddy_config::{Config, ModelConfig, WhenFull};
use coddy_store::{CallLimits, Purpose, RunSpec, SessionId, SessionMeta};

use super::choices::{self, choose_model, choose_name, choose_reasoning, is_isolated};
use super::inheritance::{self, Forked};
use super::isolation::{self, Isolation};
use super::placement::{Placement, obstacles, withheld};
use super::runner::{InProcess, Runner};
use super::{MAX_PROMPT_BYTES, MAX_SCRIPTED_PROMPT_BYTES, Origin, Refusal};
use super::{check_size_within, hooks, resume, verify};
use crate::hooks::Site;
use crate::session::tasks::{Claim, MAX_LABEL_CHARS};
use crate::session::{Session, Terms};
use crate::turn::attachments::Attached;
use crate::turn::output::Output;
use crate::turn::verify::Verify;
use crate::turn::{Batch, Lineage, Toolbox, Tools, Turn, guidance, not_granted};

const GENERAL_PURPOSE: &str = "general-purpose";

/// A run that passed every check but the caps.
pub(crate) struct Plan {
    /// As it is stored: with its agent, its isolation and its place in the background settled.
    pub spec: RunSpec,
    pub runner: Arc<dyn Runner>,
    pub parent: Arc<Session>,
    pub child: SessionId,
    /// The child that this run continues.
    pub resumes: Option<SessionMeta>,
    pub config: Arc<Config>,
    pub terms: Terms,
    pub limits: CallLimits,
    /// With `None`, this coddy does the work.
    pub(super) placement: Option<Placement>,
    pub isolation: Option<Isolation>,
    pub fork: Option<Forked>,
    pub attached: Vec<Attached>,
    pub model: String,
    pub reasoning: Option<String>,
    pub hooks: Arc<Hooks>,
    pub tools: &'static dyn Tools,
    pub lineage: Lineage,
    /// Wishes of the definition that could not be met, for the task's log.
    pub notes: Vec<String>,
    pub verify: Option<Verify>,
    /// Why the spec's `verify` will not run.
    pub unverified: Option<String>,
    pub output: Option<Arc<Output>>,
}

impl Plan {
    pub(super) async fn admit(spec: RunSpec, origin: &Origin<'_>) -> Result<Self, Refusal> {
        // Not for what follows it, where a hook or a person may take long.
        let in_turnstile = match origin.batch {
            Some(batch) => Some(batch.turnstile.lock().await),
            None => None,
        };
        let mut plan = Self::check(spec, origin)?;
        if let Some(schema) = plan.spec.output_schema.clone() {
            let refusal = |why| format!("output_schema cannot be used: {why}");
            plan.output = Some(Output::new(schema).await.map_err(refusal)?);
        }
        if let Some(placement) = &plan.placement {
            Box::pin(obstacles::check(&placement.settings, &plan)).await?;
        }
        let delegating_turn = origin.turn.filter(|_| plan.spec.purpose == Purpose::Delegated);
        if let Some(turn) = delegating_turn.filter(|_| !plan.spec.is_scripted()) {
            count_spawn(turn)?;
        }
        if plan.spec.isolated {
            let isolation = Box::pin(isolation::locate(&plan)).await?;
            plan.terms.capabilities = plan.terms.capabilities.confined_to(&isolation.place.path);
            plan.isolation = Some(isolation);
        }
        drop(in_turnstile);
        if let Some(turn) = delegating_turn {
            let (agent, spec) = ((&*plan.terms.definition.name, &plan.child), &mut plan.spec);
            let briefing = hooks::briefing(agent, &spec.prompt, spec.background, turn).await;
            spec.context = briefing.map_err(Refusal::of_task)?;
        }
        if plan.goes_on() {
            plan.spec.context.clear();
        } else if !plan.spec.files.is_empty() {
            let attached = Box::pin(inheritance::attach(&plan, origin)).await;
            plan.attached = attached.map_err(Refusal::of_task)?;
            if let Some(Placement { settings, .. }) = &plan.placement {
                Box::pin(withheld::check_attached(settings, &plan))
                    .await
                    .map_err(Refusal::of_task)?;
            }
        }
        verify::admit(&mut plan, origin).await?;
        Ok(plan)
    }

    /// The checks that wait for neither git nor hooks.
    fn check(mut spec: RunSpec, origin: &Origin) -> Result<Self, Refusal> {
        let parent = origin.parent.clone();
        let config = parent.config().map_err(String::from)?;
        let is_direct = spec.purpose == Purpose::Direct;
        if origin.terms.is_none() && !is_direct {
            parents_capabilities(origin, &config).check_spawning()?;
            let limit =
                if spec.is_scripted() { MAX_SCRIPTED_PROMPT_BYTES } else { MAX_PROMPT_BYTES };
            check_size_within(limit, "prompt", &spec.prompt).map_err(Refusal::of_task)?;
        }
        let (child, resumes) = resume::child_for(&mut spec, origin)?;
        let mut limits = choices::limits(&spec, resumes.as_ref());
        let terms = match &origin.terms {
            Some(terms) => terms.clone(),
            None => delegate(&spec, resumes.as_ref(), &limits, origin, &config)?,
        };
        let definition = &terms.definition;
        let command_scopes = terms.capabilities.command_scopes().iter();
        limits.command_scopes = command_scopes.map(|scope| scope.patterns().to_vec()).collect();

        let placement = Placement::of(&mut spec, definition, resumes.as_ref(), &parent, &config)?;
        let mut notes = Vec::new();
        // A script's model is a wish, as a definition's is. An agent that was cut off chooses
        // anew, since its provider may be why.
        let scripts_model = spec.is_scripted().then(|| spec.model.take());
        let earlier_model = match &scripts_model {
            Some(wished) => wished.as_ref(),
            None => resumes.as_ref().and_then(|meta| meta.selected_model_id.as_ref()),
        };
        let fork = Forked::of(&spec, resumes.as_ref(), origin)?;
        // The cache that a fork is there to read is that of its parent's model and level.
        // A runner has models of its own, and is only told the wish.
        let has_own_model = fork.is_none() && placement.is_none();
        let earlier_model = earlier_model.filter(|_| placement.is_none());
        let wished = [earlier_model, definition.model.as_ref().filter(|_| has_own_model)];
        let model = choose_model(&spec, wished, origin, &config, &mut notes)?;
        // Which MCP tools a job has is known only once its run has dialled their servers.
        let names_mcp = definition.tools.iter().flatten().any(|tool| tool.contains("__"));
        if parent.job().is_none() || !names_mcp {
            check_tools(&terms, &model, origin, &config)?;
        }
        let level = definition.reasoning.as_deref().filter(|_| has_own_model);
        let reasoning = choose_reasoning(&spec, level, origin, &model, &mut notes)?;
        // A workflow shows these in its own log.
        for note in notes.iter().filter(|_| !spec.is_scripted()) {
            parent.engine.warn_once(format!("subagent {}: {note}", definition.name));
        }

        spec.agent = Some(definition.name.clone());
        spec.background |= definition.background && !is_direct && !spec.is_scripted();
        if let Some(turn) = origin.turn.filter(|_| spec.background && origin.terms.is_none()) {
            turn.check_background()?;
        }
        spec.isolated = placement.is_some() || is_isolated(&spec, definition, resumes.as_ref())?;
        let (hooks, lineage) = match origin.turn {
            // A workflow has a limit of its own, so each of its agents counts for itself.
            Some(turn) if spec.is_scripted() => {
                let lineage = Lineage { spawns: Arc::default(), ..turn.lineage.clone() };
                (turn.profile.hooks.clone(), lineage)
            }
            Some(turn) => (turn.profile.hooks.clone(), turn.lineage.clone()),
            None => {
                let lineage = Lineage::default();
                lineage.chat_turn_over.cancel();
                (Arc::new(Hooks::load(&config, parent.opened_in())), lineage)
            }
        };
        Ok(Self {
            runner: (origin.runner.clone().or(placement.as_ref().map(Placement::runner)))
                .unwrap_or_else(|| Arc::new(InProcess)),
            placement,
            verify: None,
            unverified: None,
            output: None,
            isolation: None,
            attached: Vec::new(),
            fork,
            model: model.model,
            tools: origin.tools,
            spec,
            parent,
            child,
            resumes,
            config,
            terms,
            limits,
            reasoning,
            hooks,
            lineage,
            notes,
        })
    }

    /// It is a workflow's agent that was cut off, and has its task already.
    pub fn goes_on(&self) -> bool {
        self.spec.is_scripted() && self.resumes.is_some()
    }

    pub fn is_remote(&self) -> bool {
        self.placement.as_ref().is_some_and(Placement::is_remote)
    }

    /// For hooks that run in the parent, in a turn of it or not.
    pub fn parents_site(&self) -> Site<'_> {
        let Self { parent, config, hooks, .. } = self;
        Site { session: parent, config, hooks, cancel: &parent.closing }
    }

    pub fn claim(&self, batch: Option<&Batch>) -> Claim {
        // It stands in a chat's place, and so is no subagent to be counted.
        if self.spec.purpose == Purpose::Direct {
            return Claim {
                session_cap: usize::MAX,
                ..Claim::for_command(self.parent.id(), &self.config)
            };
        }
        let is_at_top = self.parent.run().is_none_or(|run| run.purpose == Purpose::Direct);
        let holds_no_slot = is_at_top && !self.parent.is_detached();
        Claim {
            batch: batch.filter(|_| !self.spec.background).map(|batch| batch.id),
            queues: self.spec.is_scripted()
                || (holds_no_slot && self.config.subagents.when_full == WhenFull::Queue),
            ..Claim::for_agent(self.parent.id(), &self.config)
        }
    }

    pub fn label(&self) -> String {
        let kept = self.resumes.as_ref().and_then(SessionMeta::shown_title);
        match kept.filter(|_| self.spec.description.is_none()) {
            Some(title) => title.to_owned(),
            None => label(&self.spec),
        }
    }

    pub fn max_turns(&self) -> u32 {
        let Config { memory, subagents, agent, .. } = &*self.config;
        if self.spec.purpose == Purpose::Memory {
            return memory.recall_max_turns.max(memory.persist_max_turns);
        }
        if self.spec.purpose == Purpose::Direct {
            return self.terms.definition.max_turns.unwrap_or(self.parent.max_rounds(&self.config));
        }
        let for_subagents = Some(subagents.max_turns).filter(|&turns| turns > 0);
        self.terms.definition.max_turns.or(for_subagents).unwrap_or(agent.max_turns)
    }
}

pub(crate) fn label(spec: &RunSpec) -> String {
    if !matches!(spec.purpose, Purpose::Delegated | Purpose::Direct) {
        return spec.title().to_owned();
    }
    let label = format!("agent {}: {}", spec.agent.as_deref().unwrap_or("?"), spec.title());
    clip(&one_line(&label), MAX_LABEL_CHARS).into_owned()
}

pub(crate) fn parents_capabilities(origin: &Origin, config: &Config) -> Capabilities {
    match origin.turn {
        Some(turn) => turn.capabilities(config),
        None => origin.parent.capabilities(config),
    }
}

pub(crate) fn parents_guidance(origin: &Origin, config: &Config) -> Arc<Guidance> {
    match origin.turn {
        Some(turn) => turn.profile.guidance.clone(),
        None => Arc::new(guidance::load(&origin.parent, config)),
    }
}

/// The terms of the definition that the spec names, narrowed to the parent's and to `limits`.
fn delegate(
    spec: &RunSpec,
    resumes: Option<&SessionMeta>,
    limits: &CallLimits,
    origin: &Origin,
    config: &Config,
) -> Result<Terms, String> {
    let (parent, parents) = (&origin.parent, parents_capabilities(origin, config));
    let alone = Batch::default();
    let batch = origin.batch.unwrap_or(&alone);
    let catalog = batch.catalog.get_or_init(|| Catalog::load(config, parent.project().root()));
    let name = match choose_name(spec, resumes) {
        // Claude Code's name for it.
        _ if spec.agent.as_deref() == Some(GENERAL_PURPOSE) && spec.is_scripted() => {
            if catalog.get(GENERAL_PURPOSE).is_some() { GENERAL_PURPOSE } else { "general" }
        }
        name => name?,
    };
    let definition = find(catalog, name, &parents)?;
    // A resumed run does not name its agent, so the gate could not judge this.
    if let Some(turn) = origin.turn
        && let Some(rule) = turn.rules.on_call(Tool::SpawnAgent.name(), Some(&definition.name))
        && rule.effect == Effect::Deny
    {
        return Err(not_granted(rule.to_string()));
    }
    let definition = catalog.approve(definition).map_err(|refusal| refusal.to_string())?;
    let (mut capabilities, timeout) = match spec.purpose {
        // It stands in a chat's place, so only its definition can limit its time.
        Purpose::Direct => (
            parents.for_job(&definition, &config.subagents),
            Duration::from_secs(definition.timeout_seconds.unwrap_or(0)),
        ),
        _ => (
            parents.narrow(&definition, &config.subagents),
            choices::timeout(spec, definition.timeout_seconds, config),
        ),
    };
    for globs in &limits.write_scopes {
        capabilities = capabilities.scoped(WriteScope::new(globs)?);
    }
    capabilities =
        capabilities.limited_to(limits.command_scopes.iter().cloned().map(CommandScope::new));
    Ok(Terms {
        uses_grants: parent.run().is_none_or(|run| run.uses_grants),
        timeout,
        guidance: parents_guidance(origin, config),
        definition,
        capabilities,
    })
}

/// Whether an idle child may take another turn on these terms: its definition is unchanged and
/// still approved, and nothing that it needs has been turned off.
pub(crate) fn still_hold(terms: &Terms, parent: &Session) -> bool {
    parent.config().is_ok_and(|config| {
        let (catalog, was) = (Catalog::load(&config, parent.project().root()), &terms.definition);
        let same = catalog.get(&was.name).filter(|now| now.digest == was.digest);
        config.tools.background.enable
            && parent.capabilities(&config).check_spawning().is_ok()
            && same.is_some_and(|definition| catalog.approve(definition).is_ok())
    })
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

pub(crate) fn find<'a>(
    catalog: &'a Catalog,
    name: &str,
    parent: &Capabilities,
) -> Result<&'a Arc<Definition>, String> {
    let definition = catalog.get(name).ok_or_else(|| {
        let visible =
            catalog.definitions().filter(|d| !d.hidden && parent.check_spawn_of(&d.name).is_ok());
        let names: Vec<_> = visible.map(|definition| definition.name.as_str()).collect();
        format!("unknown subagent {:?}; {}", clip(name, 80), crate::turn::choices(name, &names))
    })?;
    parent.check_spawn_of(name).map(|()| definition)
}

fn check_tools(
    Terms { definition, capabilities, .. }: &Terms,
    model: &ModelConfig,
    origin: &Origin,
    config: &Arc<Config>,
) -> Result<(), String> {
    let name = &definition.name;
    let wants_none =
        definition.tools.as_ref().is_some_and(Vec::is_empty) && definition.dropped_tools.is_empty();
    let mut toolbox = Toolbox::new(origin.tools, capabilities.clone(), model, config);
    toolbox.admit_mcp(origin.parent.mcp.tools());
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
