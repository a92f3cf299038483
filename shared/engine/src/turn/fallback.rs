//! The models that stand in for a turn's own while that is overloaded, out of quota or down.

use coddy_catalog::{Tool, ToolFilter};
use coddy_config::text::clip;
use coddy_config::{Config, ModelConfig};
use coddy_model::{ErrorKind, ModelError};
use coddy_store::Stop;

use super::Turn;

const MAX_FALLBACK_MODELS: usize = 8;

/// It starts when the turn's own model fails, and lasts until that is asked again or the turn ends.
pub(super) struct Fallback {
    own: (ModelConfig, Option<String>),
    own_error: ModelError,
    untried: std::vec::IntoIter<ModelConfig>,
}

pub(super) enum Step {
    /// Another model is to be asked at once.
    Switched,
    /// None is left. The turn bears with this error as it would without fallbacks.
    Exhausted(ModelError),
}

impl Fallback {
    /// `failures` counts the failed calls in a row before this one.
    pub fn step(
        state: &mut Option<Self>,
        error: ModelError,
        failures: u32,
        turn: &Turn,
    ) -> Result<Step, Stop> {
        // One broken connection is no outage.
        if error.kind == ErrorKind::Interrupted && failures == 0 {
            return Ok(Step::Exhausted(error));
        }
        if state.is_none() && (error.kind.passes_with_time() || error.kind == ErrorKind::OutOfQuota)
        {
            *state = Self::start(&error, turn)?;
        }
        let Some(fallback) = state else { return Ok(Step::Exhausted(error)) };
        let failed = format!("{} {}", turn.model.row().model, trouble(error.kind));
        if let Some(next) = fallback.untried.next() {
            let level = next.reasoning(fallback.own.1.as_deref()).or_else(|_| next.reasoning(None));
            turn.note(&format!("{failed}, so {} takes over.", next.model), &error, &next.model)?;
            turn.reframe(|change| change.model = Some((next, level.ok().flatten())));
            return Ok(Step::Switched);
        }
        let Some(Self { own, own_error, .. }) =
            state.take_if(|it| it.own_error.kind.passes_with_time())
        else {
            return Ok(Step::Exhausted(error));
        };
        turn.note(&format!("{failed}, and no other model is left to try."), &error, &own.0.model)?;
        turn.reframe(|change| change.model = Some(own));
        Ok(Step::Exhausted(own_error))
    }

    fn start(error: &ModelError, turn: &Turn) -> Result<Option<Self>, Stop> {
        let own = turn.model.row();
        let mut models: Vec<ModelConfig> = Vec::new();
        for (id, is_users) in named(turn).take(MAX_FALLBACK_MODELS) {
            match admit(id, is_users, turn) {
                Ok(row) if row.model == own.model || models.contains(&row) => {}
                Ok(row) => models.push(row),
                Err(why) => turn
                    .session
                    .tell_once(&format!("The fallback model {} is skipped: {why}", clip(id, 80)))?,
            }
        }
        Ok((!models.is_empty()).then(|| Self {
            own: (own.clone(), turn.settings.reasoning.clone()),
            own_error: error.clone(),
            untried: models.into_iter(),
        }))
    }
}

/// The run's own list and then its model's, each name with whether one of the user's files has it.
fn named(turn: &Turn) -> impl Iterator<Item = (&str, bool)> {
    let of_model = turn.model.row().fallback_models.iter().map(|id| (id.as_str(), true));
    turn.profile.fallback_models.iter().map(|it| (it.name.as_str(), it.is_users)).chain(of_model)
}

fn admit(id: &str, is_users: bool, turn: &Turn) -> Result<ModelConfig, String> {
    let (config, own) = (&turn.config, turn.model.row());
    let row = match config.catalog().find(id, Some(own)) {
        // The user may name any model of a provider, as with `--model`.
        Err(unknown) if is_users => config.model_or_implicit(id).map_err(|_| unknown),
        found => found,
    };
    let row = row.map_err(|error| error.to_string())?;
    if !is_users && row.provider_name() != own.provider_name() {
        return Err(format!(
            "a project's file cannot move a run to another provider; add it to the \
             fallback_models of {} in your own config",
            own.model
        ));
    }
    let of_servers = turn.session.mcp.tools();
    let built_in = Tool::ALL.iter().map(|tool| tool.name());
    let mut tools = built_in.chain(of_servers.iter().map(|tool| tool.spec.name.as_str()));
    let (has_now, would_have) = (admitted_by(own, config), admitted_by(&row, config));
    if let Some(tool) = tools.find(|tool| would_have(tool) && !has_now(tool)) {
        return Err(format!("its toolset has {tool}, which that of {} lacks", own.model));
    }
    coddy_catalog::require_toolsets(config, &row, turn.session.opened_in())?;
    turn.session.engine.providers.model(config, &row.model).map_err(|error| error.message)?;
    Ok(row)
}

fn admitted_by(model: &ModelConfig, config: &Config) -> impl Fn(&str) -> bool + use<> {
    let toolset = model.toolset.as_deref().and_then(|name| config.toolset(name));
    let filter = toolset.map(ToolFilter::of_toolset);
    move |tool| filter.as_ref().is_none_or(|filter| filter.admits(tool))
}

fn trouble(kind: ErrorKind) -> &'static str {
    match kind {
        ErrorKind::RateLimited { .. } => "is rate limited",
        ErrorKind::OutOfQuota => "is out of quota",
        ErrorKind::Unauthenticated => "has no valid key",
        ErrorKind::Unreachable | ErrorKind::Unavailable { .. } | ErrorKind::Interrupted => {
            "is unavailable"
        }
        ErrorKind::ContextOverflow | ErrorKind::Refused | ErrorKind::Fatal => "refused the request",
    }
}
