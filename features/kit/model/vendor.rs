//! Whose server a request meant to reach, and how that vendor words its errors.

use serde_json::{Value, json};

use super::request::Api;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Vendor {
    Anthropic,
    OpenAi,
    OpenRouter,
    Gemini,
    DeepSeek,
    Mistral,
    /// Any other server that offers Chat Completions.
    Other,
}

/// The errors that a script may ask for without wording them.
#[derive(Debug, Clone, Copy)]
pub enum Trouble {
    BadKey,
    RateLimit,
    NoCredit,
}

impl Vendor {
    /// The vendor whose own API stands at this base path.
    pub fn at(base: &str) -> Option<Self> {
        match base {
            "/anthropic/v1" => Some(Self::Anthropic),
            "/openrouter/api/v1" => Some(Self::OpenRouter),
            "/gemini/v1beta/openai" => Some(Self::Gemini),
            "/deepseek" | "/deepseek/v1" => Some(Self::DeepSeek),
            "/mistral/v1" => Some(Self::Mistral),
            _ => None,
        }
    }

    /// A server at `/v1` passes a request on to the maker of the model, or runs its template.
    pub fn behind(api: Api, model: &str) -> Self {
        let is = |prefix| model.starts_with(prefix);
        match api {
            Api::Messages => Self::Anthropic,
            Api::Responses => Self::OpenAi,
            Api::Chat if is("gpt-") && !is("gpt-oss") => Self::OpenAi,
            Api::Chat if is("gemini-") => Self::Gemini,
            Api::Chat if is("deepseek-") => Self::DeepSeek,
            Api::Chat if is("mistral-") || is("devstral-") || is("magistral-") => Self::Mistral,
            Api::Chat => Self::Other,
        }
    }

    /// What the vendor puts on reasoning, so that it knows its own.
    pub fn seal(self) -> &'static str {
        match self {
            Self::Anthropic => "signed-by-the-provider",
            Self::OpenAi => "sealed-by-the-provider",
            Self::Gemini => "c2lnbmVkLWJ5LWdlbWluaQ==",
            _ => "signed-by-the-upstream",
        }
    }

    pub fn error(self, status: u16, message: &str) -> Value {
        match self {
            Self::Anthropic => {
                let kind = match status {
                    401 => "authentication_error",
                    403 => "permission_error",
                    404 => "not_found_error",
                    413 => "request_too_large",
                    429 => "rate_limit_error",
                    529 => "overloaded_error",
                    500.. => "api_error",
                    _ => "invalid_request_error",
                };
                json!({"type": "error", "error": {"type": kind, "message": message}, "request_id": "req_1"})
            }
            Self::OpenAi | Self::DeepSeek | Self::Other => {
                let kind = match status {
                    429 => "rate_limit_error",
                    500.. => "server_error",
                    _ => "invalid_request_error",
                };
                openai_error(message, kind, None)
            }
            Self::OpenRouter => json!({"error": {"code": status, "message": message}}),
            // A list, unlike the errors of its native API.
            Self::Gemini => {
                let kind = match status {
                    429 => "RESOURCE_EXHAUSTED",
                    500.. => "UNAVAILABLE",
                    _ => "INVALID_ARGUMENT",
                };
                json!([{"error": {"code": status, "message": message, "status": kind}}])
            }
            Self::Mistral => json!({
                "object": "error", "message": message, "type": "invalid_request_error", "param": null, "code": null,
            }),
        }
    }

    /// The status and body, in the vendor's words.
    pub fn trouble(self, trouble: Trouble) -> (u16, Value) {
        use Trouble::{BadKey, NoCredit, RateLimit};
        let plain = |status, message| (status, self.error(status, message));
        let coded = |status, message, kind, code| (status, openai_error(message, kind, Some(code)));
        let detailed = |status, message, detail: Value| {
            let mut body = self.error(status, message);
            body[0]["error"]["details"] = json!([detail]);
            (status, body)
        };
        match (self, trouble) {
            (Self::Anthropic, BadKey) => plain(401, "invalid x-api-key"),
            (Self::Anthropic, RateLimit) => plain(
                429,
                "This request would exceed your organization's rate limit of 30,000 input tokens per minute.",
            ),
            (Self::Anthropic, NoCredit) => {
                plain(400, "Your credit balance is too low to access the Anthropic API.")
            }
            (Self::OpenAi | Self::Other, BadKey) => coded(
                401,
                "Incorrect API key provided: sk-scrip****cdef.",
                "invalid_request_error",
                "invalid_api_key",
            ),
            (Self::OpenAi | Self::Other, RateLimit) => coded(
                429,
                "Rate limit reached on tokens per min (TPM): Limit 30000, Used 28000, Requested 4000. Please try again in 20ms.",
                "tokens",
                "rate_limit_exceeded",
            ),
            (Self::OpenAi | Self::Other, NoCredit) => coded(
                429,
                "You exceeded your current quota, please check your plan and billing details.",
                "insufficient_quota",
                "insufficient_quota",
            ),
            (Self::OpenRouter, BadKey) => plain(401, "User not found."),
            (Self::OpenRouter, RateLimit) => plain(429, "Rate limit exceeded"),
            (Self::OpenRouter, NoCredit) => plain(402, "Insufficient credits."),
            // Not 401.
            (Self::Gemini, BadKey) => detailed(
                400,
                "API key not valid. Please pass a valid API key.",
                json!({"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}),
            ),
            // A limit per minute, in the words that OpenAI has for an empty account.
            (Self::Gemini, RateLimit) => detailed(
                429,
                "You exceeded your current quota, please check your plan and billing details. Please retry in 0.02s.",
                json!({"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0s"}),
            ),
            (Self::Gemini, NoCredit) => plain(429, "Your prepayment credits are depleted."),
            (Self::DeepSeek, BadKey) => coded(
                401,
                "Authentication Fails, Your api key: ****cdef is invalid",
                "authentication_error",
                "invalid_request_error",
            ),
            (Self::DeepSeek, RateLimit) => plain(429, "Rate Limit Reached"),
            (Self::DeepSeek, NoCredit) => {
                coded(402, "Insufficient Balance", "unknown_error", "invalid_request_error")
            }
            (Self::Mistral, BadKey | NoCredit) => (401, json!({"detail": "Unauthorized"})),
            (Self::Mistral, RateLimit) => plain(429, "Rate limit exceeded"),
        }
    }

    /// The 400 for a broken rule. OpenRouter passes its upstream's on as a string.
    pub fn refusal(self, message: &str) -> Value {
        if self != Self::OpenRouter {
            return self.error(400, message);
        }
        let mut body = self.error(400, "Provider returned error");
        let raw = Self::Anthropic.error(400, message).to_string();
        body["error"]["metadata"] = json!({"raw": raw, "provider_name": "Anthropic"});
        body
    }
}

fn openai_error(message: &str, kind: &str, code: Option<&str>) -> Value {
    json!({"error": {"message": message, "type": kind, "param": null, "code": code}})
}
