//! The conversation in our own terms. Providers convert it when a request is made.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// For estimates, until a provider reports the real count.
pub const BYTES_PER_TOKEN: usize = 4;
const TOKENS_PER_IMAGE: u64 = 1_500;

pub fn tokens_in(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

#[derive(Debug, Clone, PartialEq)]
pub enum Message {
    User(Vec<Part>),
    Assistant(Reply),
    /// One result for each call of the reply before, in the order of the calls.
    Results(Vec<ToolResult>),
}

impl Message {
    /// An estimate of its share of a request.
    pub fn tokens(&self) -> u64 {
        let of_part = |part: &Part| match part {
            Part::Text(text) | Part::Attachment { text, .. } => tokens_in(text.len()),
            Part::Image(_) => TOKENS_PER_IMAGE,
        };
        let of_result = |result: &ToolResult| {
            tokens_in(result.text.len()) + TOKENS_PER_IMAGE * u64::from(result.image.is_some())
        };
        match self {
            Self::User(parts) => parts.iter().map(of_part).sum(),
            Self::Assistant(reply) => tokens_in(
                reply.text.len()
                    + reply.calls.iter().map(|call| call.arguments.len()).sum::<usize>(),
            ),
            Self::Results(results) => results.iter().map(of_result).sum(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Text(String),
    Image(Image),
    /// A file or selection that the user attached, with its content.
    Attachment {
        uri: String,
        text: String,
    },
}

impl Part {
    /// What the sender wrote, which an attachment's content is not.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Image(_) | Self::Attachment { .. } => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Hash, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    pub base64: String,
}

/// Opens the message that tells the state of git. It asks for nothing, and may come in any round.
pub const ABOUT_GIT: &str = "[From coddy, not from the user] Git:";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reply {
    /// The configured id of the model that wrote it. Empty for a reply that was cut off.
    pub model: String,
    pub text: String,
    pub reasoning: String,
    /// Reasoning in the provider's own signed or encrypted form. Only `model` can read it.
    pub sealed: Vec<serde_json::Value>,
    pub calls: Vec<ToolCall>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Unique in its session, and the provider's own id unless that was missing or used before.
    pub id: String,
    /// The provider's id, when it is one that an earlier reply had used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider_id: Option<String>,
    pub name: String,
    /// As the model wrote them: meant to be a JSON object, and not always one.
    pub arguments: String,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ToolResult {
    /// The `id` and `provider_id` of the call.
    pub id: String,
    pub provider_id: Option<String>,
    pub ok: bool,
    pub text: String,
    pub image: Option<Image>,
}

/// A tool as a model is told of it.
#[derive(Debug, Clone, PartialEq)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema for the arguments.
    pub parameters: serde_json::Value,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Usage {
    /// All tokens of the request, cached ones included.
    pub input_tokens: u64,
    pub output_tokens: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub cache_read_tokens: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub cache_write_tokens: u64,
    /// In US dollars, where a price is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl Usage {
    pub fn total_tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

/// `12.3k tokens, $0.0421`
impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} tokens", coddy_config::text::count(self.total_tokens()))?;
        self.cost.map_or(Ok(()), |cost| write!(f, ", ${cost:.4}"))
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.cache_read_tokens = self.cache_read_tokens.saturating_add(more.cache_read_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(more.cache_write_tokens);
        self.cost = [self.cost, more.cost].into_iter().flatten().reduce(|a, b| a + b);
    }
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut total = Self::default();
        for part in parts {
            total += part;
        }
        total
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}
