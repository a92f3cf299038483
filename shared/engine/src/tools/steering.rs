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
        let named = model
            .map(|id| turn.config.catalog().find(&clip(&id, 200), Some(turn.model.row())))
            .transpose()
            .map_err(|error| error.to_string())?;
        let row = named.unwrap_or_else(|| turn.model.row().clone());
        if turn.model.row().toolset.as_ref().is_some_and(|own| Some(own) != row.toolset.as_ref()) {
            return Err(format!(
                "{} has other tools, so only the user can switch to it",
                row.model
            ));
        }
        let level = row.reasoning(reasoning.as_deref())?;
        turn.session
            .engine
            .providers
            .model(&turn.config, &row.model)
            .map_err(|error| error.message)?;
        let lasting = match scope.as_deref() {
            None | Some("turn") => "this turn",
            Some("session") => {
                let chosen = [
                    Setting::KnownModel(row.model.clone()),
                    Setting::Reasoning(reasoning.unwrap_or_else(|| "default".into())),
                ];
                chosen
                    .into_iter()
                    .try_for_each(|setting| turn.session.change(setting))
                    .map_err(|error| error.to_string())?;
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
        call.turn.session.change(Setting::Mode(Mode::Agent)).map_err(|error| error.to_string())?;
        call.turn.reframe(|change| change.mode = Some(Mode::Agent));
        Ok(Outcome::success("The user approved the plan. You are in agent mode now."))
    }
}
