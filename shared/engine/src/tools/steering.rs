//! The tools with which a model changes how it works: its model and its mode.

use coddy_config::Mode;
use coddy_config::text::clip;
use coddy_store::{Card, Outcome};
use coddy_tools::lenient;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{BuiltIn, Named, Prepared, Unasked};
use crate::Setting;
use crate::permission::Need;
use crate::turn::{Action, Call, Condition, Offer};

/// Change your own model or reasoning level, when the user asks for it.
#[derive(Deserialize, JsonSchema)]
pub(super) struct SwitchModel {
    #[serde(default, deserialize_with = "lenient::text")]
    model: Option<String>,
    #[serde(default, deserialize_with = "lenient::text")]
    reasoning: Option<String>,
    #[serde(default, deserialize_with = "lenient::text")]
    #[schemars(extend("enum" = ["turn", "session"]))]
    scope: Option<String>,
}

impl Unasked for SwitchModel {
    const OFFER: Condition = |toolbox| Offer::when(toolbox.has_other_models);
    const SUBJECT: &str = "model";

    async fn run(self, call: &Call<'_>) -> Result<Outcome, String> {
        let (Self { model, reasoning, scope }, turn) = (self, call.turn);
        let (config, current) = (&turn.config, turn.model.row());
        let named = model.map(|id| config.catalog().find(&clip(&id, 200), Some(current)));
        let row =
            named.unwrap_or_else(|| Ok(current.clone())).map_err(|error| error.to_string())?;
        if current.toolset.as_ref().is_some_and(|own| Some(own) != row.toolset.as_ref()) {
            return Err(format!(
                "{} has other tools, so only the user can switch to it",
                row.model
            ));
        }
        let level = row.reasoning(reasoning.as_deref())?;
        turn.session.engine.providers.model(config, &row.model).map_err(|error| error.message)?;
        let lasting = match scope.as_deref() {
            None | Some("turn") => "this turn",
            Some("session") => {
                turn.session.change([Setting::KnownModel(row.model.clone())])?;
                turn.session.change([Setting::Reasoning(reasoning.unwrap_or("default".into()))])?;
                "this session"
            }
            Some(_) => return Err("scope is either turn or session".into()),
        };
        let said = format!(
            "Switched to {} (reasoning: {}) for {lasting}.",
            row.model,
            level.as_deref().unwrap_or("default")
        );
        turn.reframe(|change| change.model = Some((row, level)));
        Ok(Outcome::success(said))
    }
}

/// After you have presented the plan: ask to leave plan mode and carry it out.
#[derive(Deserialize, JsonSchema)]
pub(super) struct PlanExit {}

impl BuiltIn for PlanExit {
    fn prepare(self, _: &Call<'_>) -> Prepared {
        Ok(Box::new(self))
    }
}

#[async_trait::async_trait]
impl Action for PlanExit {
    fn card(&self) -> Card {
        Self::card_about("leave plan mode and carry out the plan")
    }

    fn need(&self) -> Need<'_> {
        Need::Consent("agent mode can change files")
    }

    async fn run(self: Box<Self>, call: &Call<'_>) -> Result<Outcome, String> {
        call.turn.session.change([Setting::Mode(Mode::Agent)])?;
        call.turn.reframe(|change| change.mode = Some(Mode::Agent));
        Ok(Outcome::success("The user approved the plan. You are in agent mode now."))
    }
}
