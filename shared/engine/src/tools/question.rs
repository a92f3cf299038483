//! The `question` tool: a form that the person fills in, where the surface can show one.

use coddy_store::Outcome;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Unasked;
use crate::permission::MAX_OPTIONS;
use crate::turn::{Call, Condition, Offer};

const MAX_QUESTIONS: usize = 8;

/// Ask the user, when you cannot go on without an answer.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Question {
    questions: Vec<crate::permission::Question>,
}

impl Unasked for Question {
    const OFFER: Condition = |toolbox| Offer::when(toolbox.can_interview);

    async fn run(self, call: &Call<'_>) -> Result<Outcome, String> {
        let (Self { questions }, turn) = (self, call.turn);
        if !(1..=MAX_QUESTIONS).contains(&questions.len())
            || questions.iter().any(|each| each.options.len() > MAX_OPTIONS)
        {
            return Err(format!(
                "ask 1 to {MAX_QUESTIONS} questions, with at most {MAX_OPTIONS} options each"
            ));
        }
        let interviewer = turn.session.clients.interviewer();
        let interviewer = interviewer.ok_or("nobody can be shown a form; ask in your reply")?;
        let asking = interviewer.ask(call.id, &questions);
        let answers = turn.cancel.run_until_cancelled(asking).await.ok_or("cancelled")??;
        let said = questions.iter().zip(answers).map(|(asked, answers)| {
            let answers =
                if answers.is_empty() { "(no answer)".into() } else { answers.join(", ") };
            format!("{}\n→ {}", asked.question, coddy_config::text::clip(&answers, 8_000))
        });
        Ok(Outcome::success(turn.config.secrets.redact(&Vec::from_iter(said).join("\n\n"))))
    }
}
