//! What a provider says when it will not answer, and which class of error that is.

use std::time::Duration;

use serde_json::Value;

use crate::error::{ErrorKind, Failure};

/// No code for it is common to all servers, so their words are matched too.
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "context length",
    "context limit",
    "context size",
    "context window",
    "context_window_exceeded",
    "exceeded model token limit",
    "exceeds max length",
    "exceeds the maximum number of tokens",
    "maximum allowed input length",
    "range of input length",
    "reduce the length of the messages",
    "input is too long",
    "maximum prompt length",
    "prompt is too long",
];
const NO_CREDIT: &[&str] = &[
    "billing_error",
    "billing_hard_limit_reached",
    "credit balance is too low",
    "credits are depleted",
    "insufficient balance",
    "insufficient_quota",
    "key limit exceeded",
    "spend_limit",
    "spending cap",
    "specified api usage limits",
];
/// Gemini says this with a 400.
const BAD_KEY: &[&str] = &["api_key_invalid", "api key not valid", "pass a valid api key"];
/// Faults of the request that come with a status which means something else: 404 from OpenRouter,
/// 500 from llama.cpp, and none inside a Responses stream.
const BAD_REQUEST: &[&str] = &["image input", "invalid_prompt", "jinja", "must alternate"];
/// OpenRouter turns away content with a 403.
const FLAGGED: &[&str] = &["flagged", "moderation"];

/// Error types that stand for a status when they arrive inside a response.
const STATUS_OF_TYPE: &[(&str, u16)] = &[
    ("invalid_request_error", 400),
    ("authentication_error", 401),
    ("permission_error", 403),
    ("not_found_error", 404),
    ("request_too_large", 413),
];

/// A response whose status is not success.
pub(crate) fn of_response(status: u16, retry_after: Option<Duration>, body: &str) -> Failure {
    let json = serde_json::from_str(body).unwrap_or(Value::Null);
    let cause = match message(&json).unwrap_or(body).trim() {
        "" => format!("HTTP {status}"),
        said => format!("HTTP {status}: {said}"),
    };
    let (kind, remedy) = classify(status, retry_after, body);
    Failure { kind, cause, remedy }
}

/// An error that came in a response whose status was success.
pub(crate) fn of_event(error: &Value) -> Failure {
    let body = error.to_string();
    let coded = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
    let typed = STATUS_OF_TYPE.iter().find(|(name, _)| error["type"] == *name);
    let status = coded.filter(|code| (400..600).contains(code)).or(typed.map(|(_, code)| *code));
    let (kind, remedy) = match classify(status.unwrap_or(500), None, &body) {
        (ErrorKind::RateLimited { .. } | ErrorKind::Unavailable { .. }, remedy) => {
            (ErrorKind::Interrupted, remedy)
        }
        lasting => lasting,
    };
    Failure { kind, cause: message(error).unwrap_or(&body).to_owned(), remedy }
}

fn message(json: &Value) -> Option<&str> {
    // OpenRouter's own message is only "Provider returned error".
    [
        "/error/metadata/raw",
        "/error/message",
        "/0/error/message",
        "/message",
        "/error",
        "/detail",
        "",
    ]
    .iter()
    .find_map(|path| json.pointer(path)?.as_str())
}

fn classify(status: u16, retry_after: Option<Duration>, body: &str) -> (ErrorKind, &'static str) {
    let body = body.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
    let fatal = |remedy| (ErrorKind::Fatal, remedy);
    match status {
        _ if status == 402 || says(NO_CREDIT) => {
            (ErrorKind::OutOfQuota, "check the account's credit and limits")
        }
        429 => (ErrorKind::RateLimited { retry_after }, "wait, or lower subagents.max_concurrent"),
        300..=399 => fatal("redirects are not followed, so set api_base to the final address"),
        _ if status == 401 || says(BAD_KEY) => {
            (ErrorKind::Unauthenticated, "check this provider's key and what it may use")
        }
        403 if says(FLAGGED) => (ErrorKind::Refused, "reword it, or choose another model"),
        403 => fatal("check this provider's key and what it may use"),
        _ if status == 413 || says(OVERFLOW) => {
            (ErrorKind::ContextOverflow, "start a new session, or use a larger context")
        }
        _ if says(BAD_REQUEST) => (ErrorKind::Refused, "check this model's settings"),
        404 | 405 => fatal("check the model's id and api_base"),
        408 | 409 | 500.. => (ErrorKind::Unavailable { retry_after }, "try again later"),
        _ if says(&["reasoning_effort"]) => fatal("choose another reasoning level, or off"),
        _ => (ErrorKind::Refused, "check this model's settings"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use ErrorKind::*;

    #[test]
    fn responses_are_classed_by_status_and_words() {
        let retry_after = Some(Duration::from_secs(7));
        for (status, body, kind) in [
            (400, include_str!("../captures/chat-context-overflow.json"), ContextOverflow),
            (400, include_str!("../captures/messages-context-overflow.json"), ContextOverflow),
            (400, r#"{"error":{"message":"prompt is too long: 9 > 8"}}"#, ContextOverflow),
            (400, r#"{"error":{"code":"context_length_exceeded"}}"#, ContextOverflow),
            (400, r#"{"error":{"message":"unknown field"}}"#, Refused),
            (400, "Your request exceeded model token limit: 20000", ContextOverflow),
            (400, r#"[{"error":{"message":"Please pass a valid API key"}}]"#, Unauthenticated),
            (404, "No endpoints found that support image input", Refused),
            (404, "no such model", Fatal),
            (403, "This model requires moderation. Your input was flagged", Refused),
            (403, "This key may not use that model", Fatal),
            (500, "image input is not supported - hint: provide the mmproj", Refused),
            (
                429,
                r#"{"error":{"details":{"error_code":"enforced_spend_limit_reached"}}}"#,
                OutOfQuota,
            ),
            (402, "", OutOfQuota),
            (401, "", Unauthenticated),
            (429, r#"{"error":{"type":"insufficient_quota"}}"#, OutOfQuota),
            (429, "too many tokens for your context window", RateLimited { retry_after }),
            (408, "", Unavailable { retry_after }),
            (409, "", Unavailable { retry_after }),
            (502, "<html>Bad Gateway</html>", Unavailable { retry_after }),
            (529, r#"{"error":{"type":"overloaded_error"}}"#, Unavailable { retry_after }),
        ] {
            assert_eq!(of_response(status, retry_after, body).kind, kind, "{status} {body}");
        }
    }

    #[test]
    fn an_error_event_is_passing_unless_it_blames_the_request() {
        for (error, kind) in [
            (json!({"type": "overloaded_error", "message": "said"}), Interrupted),
            (json!({"code": 429, "message": "said"}), Interrupted),
            (json!("said"), Interrupted),
            (json!({"code": 400, "message": "said"}), Refused),
            (json!({"code": "invalid_prompt", "message": "said"}), Refused),
            (json!({"type": "authentication_error", "message": "said"}), Unauthenticated),
            (json!({"type": "exceed_context_size_error", "message": "said"}), ContextOverflow),
        ] {
            let failure = of_event(&error);
            assert_eq!((failure.kind, failure.cause.as_str()), (kind, "said"), "{error}");
        }
    }
}
