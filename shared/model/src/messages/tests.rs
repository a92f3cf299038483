use coddy_store::{Message, Reply, Usage};
use serde_json::{Value, json};

use super::MESSAGES;
use crate::testing::*;
use crate::{Completion, ErrorKind, Finish};

fn start(index: u8, block: Value) -> Value {
    json!({"type": "content_block_start", "index": index, "content_block": block})
}

fn more(index: u8, delta: Value) -> Value {
    json!({"type": "content_block_delta", "index": index, "delta": delta})
}

fn stop(reason: &str) -> Value {
    json!({"type": "message_delta", "delta": {"stop_reason": reason}})
}

#[tokio::test]
async fn what_llama_server_sent_decodes_however_it_is_split_and_not_when_it_is_cut() {
    let capture = include_str!("../../captures/messages-tool-call.sse");
    let calls = vec![call("Ndbcc6u0E7HG7zwrKqmKG8Bk1ssRP8Ix", "read", r#"{"path": "marker.txt"}"#)];
    let end = Completion { calls, usage: usage(170, 20, 169), ..Completion::default() };
    assert_eq!(decode(&MESSAGES, capture).await, Decoded::of("", Ok(end)));

    for end in 0..capture.rfind("stop_reason").unwrap() {
        let decoded = decode_whole(&MESSAGES, &capture[..end]).await;
        assert_eq!(decoded.end, Err(ErrorKind::Interrupted), "{end}");
    }
}

#[tokio::test]
async fn thinking_is_sealed_alike_from_a_stream_and_a_document_and_goes_back_first() {
    let blocks = json!([
        {"type": "thinking", "thinking": "Hmm", "signature": "S"},
        {"type": "redacted_thinking", "data": "R"},
        {"type": "text", "text": "Hé"},
        {"type": "tool_use", "id": "a", "name": "f", "input": {"x": 1}},
        {"type": "tool_use", "id": "b", "name": "g", "input": {}},
    ]);
    let tokens = json!({"input_tokens": 1, "output_tokens": 5, "cache_creation_input_tokens": 2});
    let stream = events([
        json!({"type": "message_start", "message": {"content": [], "usage": tokens}}),
        start(0, json!({"type": "thinking", "thinking": "H"})),
        more(0, json!({"type": "thinking_delta", "thinking": "mm"})),
        more(0, json!({"type": "signature_delta", "signature": "S"})),
        json!({"type": "ping"}),
        start(1, blocks[1].clone()),
        start(2, json!({"type": "text", "text": ""})),
        more(2, json!({"type": "text_delta", "text": "Hé"})),
        start(3, json!({"type": "tool_use", "id": "a", "name": "f", "input": {}})),
        start(4, blocks[4].clone()),
        more(3, json!({"type": "input_json_delta", "partial_json": r#"{"x":1}"#})),
        stop("tool_use"),
        json!({"type": "message_stop"}),
    ]);
    let (calls, sealed) = (
        vec![call("a", "f", r#"{"x":1}"#), call("b", "g", "{}")],
        vec![blocks[0].clone(), blocks[1].clone()],
    );
    let usage = usage(3, 5, 0).map(|usage| Usage { cache_write_tokens: 2, ..usage });
    let end =
        Completion { calls: calls.clone(), sealed: sealed.clone(), usage, ..Default::default() };
    let expected = Decoded { thought: "Hmm".into(), ..Decoded::of("Hé", Ok(end)) };
    assert_eq!(decode(&MESSAGES, &stream).await, expected);
    let document = json!({"content": blocks, "stop_reason": "tool_use", "usage": tokens});
    assert_eq!(decode(&MESSAGES, &document.to_string()).await, expected);

    let reply =
        Reply { model: "p/m".into(), text: "Hé".into(), calls, sealed, ..Reply::default() };
    let history = [user("Go"), Message::Assistant(reply), user("On")];
    let sent_to = |row| request(&model("type: anthropic", row), &[], &history);
    assert_eq!(sent_to("model: p/m")["messages"][1]["content"], blocks);
    assert_eq!(sent_to("model: p/other")["messages"][1]["content"][0], blocks[2]);
}

#[tokio::test]
async fn blocks_go_back_in_their_order_but_for_thinking_that_would_be_refused() {
    let thought = |signature| json!({"type": "thinking", "thinking": "", "signature": signature});
    let text = |text| json!({"type": "text", "text": text});
    let call = |id| json!({"type": "tool_use", "id": id, "name": "f", "input": {}});
    let whole = [thought("1"), text("Hé"), call("a"), thought("2"), text("Ho"), call("b")];
    let content = [&whole[..3], &[thought("")], &whole[3..], &[thought("3")]].concat();
    let decoded = decode(&MESSAGES, &json!({"content": content}).to_string()).await;
    let mut reply = kept(decoded, "p/claude-opus-5-6");
    let sent = |reply: &Message, level| {
        let model = model("type: anthropic", "model: p/claude-opus-5-6");
        let mut encoded_request = model.open_request("", &[], level);
        [reply, &user("On")].iter().for_each(|message| encoded_request.push(message));
        let mut request: Value = serde_json::from_str(&body(&encoded_request)).unwrap();
        assert_eq!(request["messages"][0]["role"], "user");
        request["messages"][1]["content"].take()
    };
    assert_eq!(sent(&reply, None), json!(whole));
    assert_eq!(sent(&reply, Some("off")), json!([text("Hé"), call("a"), text("Ho"), call("b")]));

    // The marks may no longer fit, as when a secret was taken out of the text.
    let Message::Assistant(Reply { text: words, calls, .. }) = &mut reply else { panic!() };
    *words = "éé".into();
    calls.pop();
    assert_eq!(sent(&reply, Some("off")), json!([text("é"), call("a"), text("é")]));
}

#[tokio::test]
async fn a_reply_that_is_stopped_says_why() {
    let text = start(0, json!({"type": "text", "text": "Hi"}));
    let opened = start(1, json!({"type": "tool_use", "id": "a", "name": "f", "input": {}}));
    let (calls, finish) = (vec![call("a", "f", "")], Finish::Length);
    let cut = Completion { calls, cut_short: vec![0], finish, ..Completion::default() };
    let overloaded = json!({"type": "error", "error": {"type": "overloaded_error"}});
    for (rest, end) in [
        (vec![opened, stop("max_tokens")], Ok(cut)),
        (vec![stop("refusal")], finished(Finish::Refusal)),
        (vec![overloaded], Err(ErrorKind::Interrupted)),
    ] {
        let stream = events([text.clone()]) + &events(rest);
        assert_eq!(decode(&MESSAGES, &stream).await, Decoded::of("Hi", end));
    }
}

#[test]
fn an_awkward_history_becomes_a_valid_request() {
    let cached = json!({"type": "ephemeral"});
    let source = json!({"type": "base64", "media_type": "image/png", "data": DOT});
    let image = json!({"type": "image", "source": source});
    let expected = json!({
        "model": "claude-opus-4-6", "max_tokens": 128_000, "stream": true,
        "tools": [{"name": "read", "description": "Reads.", "input_schema": tool().parameters,
            "cache_control": cached}],
        "system": [{"type": "text", "text": "Be brief.", "cache_control": cached}],
        "messages": [
            {"role": "user", "content": [
                {"type": "text", "text": "Look"},
                {"type": "text", "text": "Attached from file:///a.md:\n````\n```\n````"},
                image,
            ]},
            {"role": "assistant", "content": [
                {"type": "tool_use", "id": "f_2eread_3a0-2", "name": "read", "input": {"a": 1}},
                {"type": "tool_use", "id": "b", "name": "no_20such", "input": {}},
            ]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "f_2eread_3a0-2",
                    "content": [{"type": "text", "text": "(no output)"}, image]},
                {"type": "tool_result", "tool_use_id": "b", "content": "cut short", "is_error": true},
                {"type": "text", "text": "Go on", "cache_control": cached},
            ]},
        ],
    });
    let model = model("type: anthropic", "model: p/claude-opus-4-6, multimodal: true");
    assert_eq!(request(&model, &[tool()], &awkward_history()), expected);
}

#[test]
fn a_request_to_a_current_claude_ends_with_the_user() {
    for (id, last) in [("claude-opus-5-6", "user"), ("claude-haiku-4-5", "assistant")] {
        let model = model("type: anthropic", &format!("model: p/{id}"));
        let sent = request(&model, &[], &[user("Hi"), said("Well")]);
        assert_eq!(sent["messages"].as_array().unwrap().last().unwrap()["role"], last);
    }
}

#[test]
fn a_wide_fan_out_keeps_a_breakpoint_where_the_request_before_ended() {
    let model = model("type: anthropic", "model: p/m");
    for (width, is_kept) in [(9, false), (10, true)] {
        let results = Message::Results(vec![result("a", true, "x"); width]);
        let history = [user("Go"), calling(vec![call("a", "f", "{}"); width]), results];
        let request = request(&model, &[], &history);
        assert_eq!(request["messages"][0]["content"][0]["cache_control"].is_object(), is_kept);
        assert!(request["messages"][2]["content"][width - 1]["cache_control"].is_object());
    }
}

#[test]
fn each_generation_gets_the_settings_it_accepts() {
    let budget = |tokens: u32| json!({"type": "enabled", "budget_tokens": tokens});
    let shown = json!({"type": "adaptive", "display": "summarized"});
    let mut bound = shown.clone();
    bound["block_binding"] = json!({"prefix_mismatch_behavior": "drop_block"});
    let effort = |level: &str| json!({"effort": level});
    #[rustfmt::skip]
    let cases = [
        ("claude-3-5-haiku-latest", None, json!({"max_tokens": 8_192, "temperature": 0.5})),
        ("claude-opus-4-1", Some("medium"), json!({"max_tokens": 32_000, "thinking": budget(10_000)})),
        ("claude-haiku-4-5, max_tokens: 8000", Some("high"), json!({"max_tokens": 8_000, "thinking": budget(6_000)})),
        ("claude-sonnet-4-6", Some("low"), json!({"max_tokens": 128_000, "thinking": shown, "output_config": effort("low")})),
        ("claude-sonnet-4-6", Some("off"), json!({"max_tokens": 128_000, "thinking": {"type": "disabled"}, "temperature": 0.5})),
        ("claude-opus-4.7", None, json!({"max_tokens": 128_000})),
        ("claude-sonnet-5", None, json!({"max_tokens": 128_000, "thinking": shown})),
        ("claude-opus-5", Some("off"), json!({"max_tokens": 128_000, "output_config": effort("low")})),
        ("claude-sonnet-5-6", None, json!({"max_tokens": 128_000, "thinking": bound})),
        ("claude-unheard-9", None, json!({"max_tokens": 32_000, "thinking": bound})),
        ("local, max_context_tokens: 8000", None, json!({"max_tokens": 2_000, "temperature": 0.5})),
    ];
    for (id, level, expected) in cases {
        let row = format!("model: p/{id}, temperature: 0.5");
        assert_eq!(options(&model("type: anthropic", &row), level), expected, "{id}");
    }
}
