//! Questions that a model puts to a person as a form.

use serde::Deserialize;

#[derive(Debug, Deserialize)]
pub struct Question {
    pub question: String,
    #[serde(default)]
    pub header: Option<String>,
    /// With none, the answer is free text.
    #[serde(default)]
    pub options: Vec<QuestionOption>,
    #[serde(default)]
    pub multiple: bool,
    /// Whether the person may write an answer of their own.
    #[serde(default = "yes")]
    pub custom: bool,
}

#[derive(Debug, Deserialize)]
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
