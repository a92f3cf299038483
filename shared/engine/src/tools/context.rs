//! The tools with which a model chooses what its context holds.

use coddy_catalog::{Page, Tool};
use coddy_config::text::clip;
use coddy_store::Outcome;
use coddy_tools::lenient;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Unasked;
use crate::turn::{Call, Condition, Offer, choices, guidance};

/// Load a skill's instructions, or one of its files.
#[derive(Deserialize, JsonSchema)]
pub(super) struct LoadSkill {
    #[schemars(extend("aliases" = ["skill"]))]
    name: String,
    #[serde(default, deserialize_with = "lenient::text")]
    file: Option<String>,
}

impl Unasked for LoadSkill {
    const OFFER: Condition = |toolbox| Offer::when(toolbox.has_skills);
    const SUBJECT: &str = "name";

    async fn run(self, call: &Call<'_>) -> Result<Outcome, String> {
        let (Self { name, file }, turn) = (self, call.turn);
        let skill = turn.profile.guidance.skill(name.trim().trim_start_matches('/'));
        // A skill that only a person may load has its files read like any other, once they have.
        let skill = skill
            .filter(|skill| !skill.is_hidden || turn.session.notes.was_told(&skill.page().path));
        let skill = skill.ok_or_else(|| {
            let visible = turn.profile.guidance.skills.iter().filter(|skill| !skill.is_hidden);
            let names = Vec::from_iter(visible.map(|skill| &*skill.name));
            format!("unknown skill {:?}; {}", clip(&name, 80), choices(&name, &names))
        })?;
        if let Some(file) = file {
            let max_lines = turn.config.tools.output_limits.default;
            let text =
                skill.file(&file, &|path| guidance::may_read_with_skill(path, &turn.rules))?;
            return Ok(Outcome::success(call.capped(&text, max_lines)));
        }
        let Page { path, text } = skill.page();
        Ok(Outcome { guidance: vec![path], ..Outcome::success(turn.config.secrets.redact(&text)) })
    }
}

/// Keep an earlier read or grep result whole when your context is compacted.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("unlisted" = ["offset", "limit"]))]
pub(super) struct KeepResult {
    path: Option<String>,
    pattern: Option<String>,
}

impl Unasked for KeepResult {
    const OFFER: Condition = |toolbox| {
        let looks_up = toolbox.offers(Tool::Read) || toolbox.offers(Tool::Grep);
        Offer::when(toolbox.config.compaction.enable && looks_up)
    };
    const SUBJECT: &str = "path";

    async fn run(self, _: &Call<'_>) -> Result<Outcome, String> {
        // Compaction reads the wish from the call itself.
        let what =
            self.path.or(self.pattern).ok_or("give the path of a read or the pattern of a grep")?;
        Ok(Outcome::success(format!(
            "Results for {what} that are in your context stay there when it is compacted."
        )))
    }
}
