//! The tools with which a model changes how it works: its skills, its model and its mode.

use coddy_catalog::{Page, Tool};
use coddy_config::Mode;
use coddy_config::text::clip;
use coddy_store::{Card, Outcome};
use coddy_tools::{Capture, lenient, parse_arguments};
use serde::Deserialize;

use super::{Action, Call};
use crate::Setting;
use crate::permission::Need;
use crate::turn::Turn;

pub(super) fn load_skill(arguments: &str, call: &Call<'_>) -> Result<Outcome, String> {
    #[derive(Deserialize)]
    struct Arguments {
        name: String,
        #[serde(default, deserialize_with = "lenient::text")]
        file: Option<String>,
    }
    let Arguments { name, file } = parse_arguments(Tool::LoadSkill.name(), arguments)?;
    let turn = call.turn;
    let skill = turn.guidance.skill(name.trim().trim_start_matches('/'));
    // A skill that only a person may load has its files read like any other, once they have.
    let skill =
        skill.filter(|skill| !skill.is_hidden || turn.session.notes.was_told(&skill.page().path));
    let skill = skill.ok_or_else(|| {
        let known =
            turn.guidance.skills.iter().filter(|skill| !skill.is_hidden).map(|skill| &*skill.name);
        format!(
            "unknown skill {:?}; available: {}",
            clip(&name, 80),
            known.collect::<Vec<_>>().join(", ")
        )
    })?;
    if let Some(file) = file {
        let mut output = Capture::new(turn.config.tools.output_limits.default, &call.context);
        output.push(skill.file(&file)?.as_bytes());
        return Ok(Outcome::success(output.finish()));
    }
    let Page { path, text } = skill.page();
    Ok(Outcome { guidance: vec![path], ..Outcome::success(turn.config.secrets.redact(&text)) })
}

/// Compaction reads the wish from the call itself.
pub(super) fn keep_result(arguments: &str) -> Result<Outcome, String> {
    let wish: serde_json::Value = parse_arguments(Tool::KeepResult.name(), arguments)?;
    let what = wish["path"]
        .as_str()
        .or(wish["pattern"].as_str())
        .ok_or("give the path of a read or the pattern of a grep")?;
    Ok(Outcome::success(format!(
        "Results for {what} that are in your context stay there when it is compacted."
    )))
}

pub(super) fn switch_model(arguments: &str, turn: &Turn) -> Result<Outcome, String> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Arguments {
        #[serde(deserialize_with = "lenient::text")]
        model: Option<String>,
        #[serde(deserialize_with = "lenient::text")]
        reasoning: Option<String>,
        #[serde(deserialize_with = "lenient::text")]
        scope: Option<String>,
    }
    let Arguments { model, reasoning, scope } =
        parse_arguments(Tool::SwitchModel.name(), arguments)?;
    let named = model
        .map(|id| turn.config.catalog().find(&clip(&id, 200), Some(turn.model.row())))
        .transpose()
        .map_err(|error| error.to_string())?;
    let row = named.unwrap_or_else(|| turn.model.row().clone());
    if turn.model.row().toolset.as_ref().is_some_and(|own| Some(own) != row.toolset.as_ref()) {
        return Err(format!("{} has other tools, so only the user can switch to it", row.model));
    }
    let level = row.reasoning(reasoning.as_deref())?;
    turn.session.engine.providers.model(&turn.config, &row.model).map_err(|error| error.message)?;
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

pub(super) struct PlanExit;

#[async_trait::async_trait]
impl Action for PlanExit {
    fn card(&self) -> Card {
        Card {
            tool: Tool::PlanExit.name().into(),
            subject: "leave plan mode and carry out the plan".into(),
            location: None,
        }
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
