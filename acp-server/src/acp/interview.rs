//! The model's questions as an ACP elicitation form.

use std::slice;
use std::sync::Arc;

use coddy_config::text::printable;
use coddy_engine::{Interviewer, Question};
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use super::wire::Peer;

pub struct Forms {
    pub peer: Arc<Peer>,
    pub session: String,
    /// The client has gone, so no answer will come.
    pub left: CancellationToken,
}

#[async_trait::async_trait]
impl Interviewer for Forms {
    async fn ask(&self, call_id: &str, questions: &[Question]) -> Result<Vec<Vec<String>>, String> {
        let message =
            questions.iter().map(|each| printable(&each.question)).collect::<Vec<_>>().join("\n");
        let properties: Map<_, _> =
            (1..).zip(questions).flat_map(|(n, each)| fields(n, each)).collect();
        let request = json!({
            "sessionId": self.session, "toolCallId": call_id, "mode": "form", "message": message,
            "requestedSchema": {"type": "object", "properties": properties},
        });
        let response =
            self.left.run_until_cancelled(self.peer.request("elicitation/create", request));
        let response: Value =
            response.await.unwrap_or(Ok(Value::Null)).map_err(|error| error.message)?;
        if response["action"] != "accept" {
            return Err("the user did not answer; go on without, or ask in your reply".into());
        }
        Ok((1..=questions.len()).map(|n| answers(n, &response["content"])).collect())
    }
}

/// What was chosen or typed for question `n`. A field holds one text or a list of them.
fn answers(n: usize, form: &Value) -> Vec<String> {
    let fields = [&form[format!("q{n}")], &form[format!("q{n}_other")]];
    let values = fields.map(|field| field.as_array().map_or(slice::from_ref(field), Vec::as_slice));
    let texts = values.into_iter().flatten().filter_map(Value::as_str);
    texts.filter(|text| !text.trim().is_empty()).map(str::to_owned).collect()
}

fn fields(n: usize, asked: &Question) -> Vec<(String, Value)> {
    let option = |each: &coddy_engine::QuestionOption| {
        let description = each.description.as_deref().map(printable);
        json!({"const": each.label, "title": printable(&each.label), "description": description})
    };
    let options: Vec<_> = asked.options.iter().map(option).collect();
    let mut field = match (options.is_empty(), asked.multiple) {
        (true, _) => json!({"type": "string"}),
        (false, false) => json!({"type": "string", "oneOf": options}),
        (false, true) => json!({"type": "array", "items": {"anyOf": options}}),
    };
    field["title"] = printable(asked.header.as_ref().unwrap_or(&asked.question)).into();
    field["description"] = printable(&asked.question).into();
    let has_other = asked.custom && !asked.options.is_empty();
    let other = has_other
        .then(|| (format!("q{n}_other"), json!({"type": "string", "title": "Something else"})));
    [(format!("q{n}"), field)].into_iter().chain(other).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_form_ends_when_its_client_leaves() {
        let left = CancellationToken::new();
        let forms = Forms { peer: Arc::default(), session: "chat".into(), left: left.clone() };
        let (answers, ()) = tokio::join!(biased; forms.ask("call", &[]), async { left.cancel() });
        assert!(answers.unwrap_err().contains("did not answer"));
    }
}
