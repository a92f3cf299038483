//! A request that is encoded once, a message at a time.

use std::sync::Arc;

use bytes::Bytes;
use coddy_store::Message;

use crate::api::{Api, Encoder, Opening};
use crate::replay::Cue;

/// Valid with any model whose row and provider equal those of the one that made it.
pub struct ModelRequest(pub(crate) Form);

pub(crate) enum Form {
    Encoded(Encoded),
    Replay(Cue),
}

impl ModelRequest {
    pub fn push(&mut self, message: &Message) {
        match &mut self.0 {
            Form::Encoded(Encoded { encoder, written }) => {
                // This copies only while an earlier request is still being sent.
                encoder.push(message, Arc::make_mut(written));
            }
            Form::Replay(cue) => cue.push(message),
        }
    }

    /// Other requests start with what has been pushed, which ends in a message of the user's. A
    /// provider that caches only at marks gets one here.
    pub fn mark_shared(&mut self) {
        if let Form::Encoded(Encoded { encoder, written }) = &mut self.0 {
            encoder.mark_shared(written);
        }
    }

    /// The size of the request, but for the few bytes that close it.
    pub fn bytes(&self) -> usize {
        match &self.0 {
            Form::Encoded(encoded) => encoded.written.len() + encoded.encoder.image_bytes(),
            Form::Replay(cue) => cue.bytes(),
        }
    }
}

pub(crate) struct Encoded {
    encoder: Box<dyn Encoder>,
    written: Arc<Vec<u8>>,
}

impl Encoded {
    pub fn open(api: &Api, opening: &Opening<'_>) -> Self {
        let mut written = Vec::new();
        Self { encoder: (api.open)(opening, &mut written), written: Arc::new(written) }
    }

    /// Whether the server has named something that the next body does differently.
    pub fn refit(&self, refusal: &str) -> bool {
        self.encoder.refit(&refusal.to_lowercase())
    }

    /// The request body, in parts that share the buffer.
    pub fn body(&self) -> Vec<Bytes> {
        self.encoder.close(Bytes::from_owner(Shared(self.written.clone())))
    }
}

struct Shared(Arc<Vec<u8>>);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use coddy_store::Message;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Form;
    use crate::testing::*;

    fn message() -> impl Strategy<Value = Message> {
        let text = r#"[ a"\\\[\]{}é\n]{0,6}"#;
        prop_oneof![
            text.prop_map(|text| user(&text)),
            (text, 0..12_usize).prop_map(|(t, n)| calling(vec![call(&t, &t, &t); n])),
            (text, 0..12_usize).prop_map(|(t, n)| Message::Results(vec![result(&t, true, &t); n])),
            prop::sample::select(awkward_history()),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 256,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn each_request_is_json_and_extends_the_one_before(
            provider in "type: (openai|openai_responses|anthropic)",
            row in "model: p/(m|claude-opus-5-6|gpt-5\\.6-sol|gemini-3|deepseek-v4|devstral), multimodal: true",
            history in prop::collection::vec(message(), 1..8),
        ) {
            let mut request = model(&provider, &row).open_request("", &[], None);
            let mut before = String::new();
            for message in &history {
                request.push(message);
                let sent = body(&request);
                prop_assert!(serde_json::from_str::<serde_json::Value>(&sent).is_ok(), "{sent}");
                let plain = sent.replace(r#","cache_control":{"type":"ephemeral"}"#, "");
                prop_assert!(plain.starts_with(&before), "{before} then {plain}");
                // What is said for the user at the end gives way to what they really say.
                let open = plain.trim_end_matches([']', '}', '"']);
                if !open.ends_with(crate::content::GO_ON) {
                    before = open.to_owned();
                }
            }
        }
    }

    #[test]
    fn a_request_shares_the_buffer_and_outlives_a_push() {
        let mut request = model(GATEWAY, "model: p/m").open_request("Be brief.", &[], None);
        let Form::Encoded(encoded) = &request.0 else { panic!("not encoded") };
        let (in_flight, sent) = (encoded.body(), body(&request));
        assert_eq!(in_flight[0].as_ptr(), encoded.written.as_ptr());
        request.push(&user("More"));
        assert_eq!(in_flight.concat(), sent.as_bytes());
    }
}
