//! Questions that a model puts to a person as a form.

use schemars::JsonSchema;
use serde::Deserialize;

/// Of one question.
pub(crate) const MAX_OPTIONS: usize = 20;

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(extend("unlisted" = ["custom"]))]
pub struct Question {
    pub question: String,
    #[serde(default)]
    pub header: Option<String>,
    #[serde(default)]
    #[schemars(extend("aliases" = ["multi_select"]))]
    pub multiple: bool,
    // With none, the answer is free text.
    #[serde(default)]
    pub options: Vec<QuestionOption>,
    /// Whether the person may write an answer of their own.
    #[serde(default = "yes")]
    pub custom: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct QuestionOption {
    pub label: String,
    #[serde(default)]
    pub description: Option<String>,
}

fn yes() -> bool {
    true
}

#[async_trait::async_trait]
pub trait Interviewer: Send + Sync {
    /// The answers to each question, or why there are none.
    async fn ask(&self, call_id: &str, questions: &[Question]) -> Result<Vec<Vec<String>>, String>;
}
