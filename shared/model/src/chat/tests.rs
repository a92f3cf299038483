use coddy_store::{Message, Reply, Usage};
use serde_json::{Value, json};

use super::CHAT;
use crate::ErrorKind::{ContextOverflow, Fatal, Interrupted, Refused};
use crate::testing::*;
use crate::{Completion, Finish};

const DONE: &str = "data: [DONE]\n\n";

#[tokio::test]
async fn what_llama_server_sent_decodes_however_it_is_split() {
    let text = decode(&CHAT, include_str!("../../captures/chat-text.sse")).await;
    let end = Completion { usage: usage(39, 7, 19), ..Completion::default() };
    assert_eq!(text, Decoded::of("Hello, how are you?", Ok(end)));

    let single = decode(&CHAT, include_str!("../../captures/chat-tool-call.sse")).await;
    let arguments = r#"{"agent": "explore", "prompt": "Read the file marker.txt and report its exact content."}"#;
    let calls = [call("S9FSUFylEsXb41hU9xmXrXfQ1YNJTwgP", "spawn_agent", arguments)];
    assert_eq!(single.end.unwrap().calls, calls);

    let parallel = decode(&CHAT, include_str!("../../captures/chat-parallel.sse")).await;
    let calls = vec![
        call("bD7T4YiOVrTsVzKhNSRYGfoclymTRQQf", "read", r#"{"path": "a.txt"}"#),
        call("sFYOPIEr6GJ7t3j9dofNMV6e7jWgKy1t", "read", r#"{"path": "b.txt"}"#),
    ];
    let end = Completion { calls, usage: usage(173, 40, 157), ..Completion::default() };
    assert_eq!(parallel.end, Ok(end));

    let cut = decode(&CHAT, include_str!("../../captures/chat-tool-call-cut.sse")).await;
    let cut = cut.end.unwrap();
    assert_eq!((cut.finish, cut.cut_short), (Finish::Length, vec![0]));

    let reasoned = decode(&CHAT, include_str!("../../captures/chat-reasoning.sse")).await;
    assert!(reasoned.thought.starts_with("Okay,"), "{}", reasoned.thought);
    assert!(reasoned.text.ends_with("17 × 3 = 51\n\n**Answer:** 51"), "{}", reasoned.text);
    assert_eq!(reasoned.end.unwrap().sealed, [json!("reasoning_content")]);
}

#[tokio::test]
async fn a_stream_cut_at_any_byte_before_its_finish_reason_is_interrupted() {
    let capture = include_str!("../../captures/chat-text.sse");
    for end in 0..capture.find(r#""stop""#).unwrap() {
        assert_eq!(decode_whole(&CHAT, &capture[..end]).await.end, Err(Interrupted), "{end}");
    }
}

/// Index, id, name and arguments. A negative index and an empty text are left out.
type Fragment<'a> = (i64, &'a str, &'a str, &'a str);

fn fragments(fragments: &[Fragment<'_>]) -> String {
    let present = |text: &'_ str| (!text.is_empty()).then(|| text.to_owned());
    let event = |&(index, id, name, arguments): &Fragment<'_>| {
        let function = json!({"name": present(name), "arguments": present(arguments)});
        let index = (index >= 0).then_some(index);
        delta(json!({"tool_calls": [{"index": index, "id": present(id), "function": function}]}))
    };
    fragments.iter().map(event).collect()
}

#[tokio::test]
async fn calls_are_told_apart_whatever_a_server_does_with_indexes_and_ids() {
    let (a, b, head, tail) = (r#"{"a":"}\""}"#, r#"{"b":2}"#, r#"{"a":"}\"#, r#"""}"#);
    let two = |first, second| vec![call(first, "f", a), call(second, "f", b)];
    let one = || vec![call("x", "f", a)];
    #[rustfmt::skip]
    let cases: Vec<(&str, Vec<Fragment<'_>>, _)> = vec![
        ("no index", vec![(-1, "x", "f", head), (-1, "", "", tail), (-1, "y", "f", b)], two("x", "y")),
        ("no index, interleaved", vec![(-1, "x", "f", head), (-1, "y", "f", b), (-1, "x", "", tail)], two("x", "y")),
        ("from 1, interleaved", vec![(1, "x", "f", head), (2, "y", "f", b), (1, "", "", tail)], two("x", "y")),
        ("always 0", vec![(0, "x", "f", a), (0, "y", "f", ""), (0, "", "", b)], two("x", "y")),
        ("no ids", vec![(0, "", "f", a), (1, "", "f", b)], two("", "")),
        ("no ids, no index", vec![(-1, "", "f", a), (-1, "", "f", b)], two("", "")),
        ("one id", vec![(0, "x", "f", a), (1, "x", "f", b)], two("x", "x")),
        ("one id, one index", vec![(0, "x", "f", a), (0, "x", "f", ""), (0, "", "", b)], two("x", "x")),
        ("changing id", vec![(0, "x", "f", ""), (0, "y", "", head), (0, "z", "f", tail)], one()),
        ("echoed name", vec![(0, "x", "f", head), (0, "x", "f", tail), (0, "x", "f", "")], one()),
        ("late name", vec![(0, "", "", head), (0, "x", "f", tail), (1, "", "", "")], one()),
        ("name in parts", vec![(0, "x", "re", ""), (0, "", "ad", b)], vec![call("x", "read", b)]),
        ("no arguments", vec![(0, "x", "f", ""), (0, "y", "g", "")], vec![call("x", "f", "{}"), call("y", "g", "{}")]),
    ];
    for (case, sent, calls) in cases {
        let decoded = decode(&CHAT, &(fragments(&sent) + &finish("stop") + DONE)).await;
        assert_eq!(decoded.end, Ok(Completion { calls, ..Completion::default() }), "{case}");
    }
}

#[tokio::test]
async fn incomplete_arguments_are_marked_whatever_the_finish_reason() {
    let sent = [(0, "a", "f", "{}"), (1, "b", "f", "{\"x"), (2, "c", "f", "no"), (3, "d", "f", "")];
    for (reason, cut_short) in [("tool_calls", vec![1]), ("length", vec![1, 2, 3])] {
        let decoded = decode(&CHAT, &(fragments(&sent) + &finish(reason))).await;
        assert_eq!(decoded.end.unwrap().cut_short, cut_short, "{reason}");
    }
}

#[tokio::test]
async fn a_stream_ends_well_only_when_the_server_says_so() {
    let hi = delta(json!({"content": "Hi"}));
    let stop = || finished(Finish::Stop);
    let error = |error: Value| events([json!({"error": error})]);
    for (rest, end) in [
        (finish("stop"), stop()),
        (finish("stop").trim_end().into(), stop()),
        (finish("stop").replace('\n', "\r\n") + "data: [DO", stop()),
        (DONE.into(), stop()),
        (": waiting\n\nevent: ping\ndata: ping\n\n".to_owned() + &finish("tool_calls"), stop()),
        (finish("content_filter"), finished(Finish::Refusal)),
        (finish(""), Err(Interrupted)),
        (finish("error") + DONE, Err(Interrupted)),
        ("data: nonsense\n\n".to_owned() + &finish("stop"), Err(Interrupted)),
        (error(json!({"message": "busy", "code": 503})) + DONE, Err(Interrupted)),
        (error(json!({"code": "context_length_exceeded"})), Err(ContextOverflow)),
        ("event: error\ndata: {\"code\":400}\n\n".into(), Err(Refused)),
    ] {
        assert_eq!(decode(&CHAT, &(hi.clone() + &rest)).await, Decoded::of("Hi", end), "{rest}");
    }
    assert_eq!(decode(&CHAT, DONE).await.end, Err(Interrupted));
}

#[tokio::test]
async fn a_reply_may_be_one_document() {
    let function =
        |arguments| json!({"index": 0, "function": {"name": "f", "arguments": arguments}});
    let content = json!([{"thinking": [{"text": "Hm"}]}, {"type": "text", "text": "Hi"}]);
    let calls = [function(json!("")), function(json!({"a": 1}))];
    let reply = json!({
        "choices": [{"message": {"content": content, "tool_calls": calls}}],
        "usage": {"prompt_tokens": 9, "completion_tokens": 2, "prompt_cache_hit_tokens": 4, "cost": 0.5},
    });
    let end = Completion {
        calls: vec![call("", "f", "{}"), call("", "f", r#"{"a":1}"#)],
        usage: usage(9, 2, 4).map(|usage| Usage { cost: Some(0.5), ..usage }),
        ..Completion::default()
    };
    let expected = Decoded { thought: "Hm".into(), ..Decoded::of("Hi", Ok(end)) };
    assert_eq!(decode(&CHAT, &format!("\n \n{reply}")).await, expected);

    for (body, kind) in [
        (include_str!("../../captures/chat-context-overflow.json"), ContextOverflow),
        ("<html>Sign in</html>", Fatal),
        (r#"{"status":"ok"}"#, Fatal),
        (r#"{"choices":[{"#, Interrupted),
    ] {
        assert_eq!(decode(&CHAT, body).await.end, Err(kind), "{body}");
    }
}

#[tokio::test]
async fn reasoning_goes_back_in_the_fields_it_came_in_and_only_to_its_model() {
    let detail = |text: &str, signature: Option<&str>| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
    let encrypted = json!({"type": "reasoning.encrypted", "index": 0, "data": "E"});
    let function = json!({"name": "f", "arguments": "{}"});
    let signed = json!({"id": "c", "type": "function", "function": function, "extra_content": 7});
    let stream = delta(json!({"reasoning_content": "A", "reasoning": "A"}))
        + &delta(json!({"reasoning": "B", "reasoning_details": [detail("A", None)]}))
        + &delta(json!({"reasoning_details": [detail("B", Some("S")), encrypted]}))
        + &delta(json!({"tool_calls": [signed]}));
    let decoded = decode(&CHAT, &(stream + DONE)).await;
    let Completion { calls, sealed, .. } = decoded.end.unwrap();
    let (reasoning, text) = (decoded.thought, decoded.text);
    let history =
        [Message::Assistant(Reply { model: "p/m".into(), text, reasoning, sealed, calls })];
    let sent_to = |row| request(&model(GATEWAY, row), &[], &history)["messages"][1].clone();

    let whole = json!({
        "role": "assistant", "content": null, "tool_calls": [signed],
        "reasoning_content": "AB", "reasoning_details": [detail("AB", Some("S")), encrypted],
    });
    assert_eq!(sent_to("model: p/m"), whole);
    let calls = json!([{"id": "c", "type": "function", "function": function}]);
    let bare = json!({"role": "assistant", "content": null, "tool_calls": calls});
    assert_eq!(sent_to("model: p/other"), bare);
}

#[test]
fn an_awkward_history_becomes_a_valid_request() {
    let image =
        json!({"type": "image_url", "image_url": {"url": format!("data:image/png;base64,{DOT}")}});
    let call = |id, name, arguments| json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
    let expected = json!({
        "model": "m", "stream": true, "stream_options": {"include_usage": true},
        "tools": [{"type": "function", "function":
            {"name": "read", "description": "Reads.", "parameters": tool().parameters}}],
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Look\n\nAttached from file:///a.md:\n````\n```\n````"},
            {"role": "user", "content": [image]},
            {"role": "assistant", "content": null, "tool_calls":
                [call("f.read:0", "read", r#"{"a":1}"#), call("b", "no_20such", "{}")]},
            {"role": "tool", "tool_call_id": "f.read:0", "content": "(no output)"},
            {"role": "tool", "tool_call_id": "b", "content": "cut short"},
            {"role": "user", "content":
                [{"type": "text", "text": "The image from tool call f.read:0:"}, image]},
            {"role": "user", "content": "Go on"},
        ],
    });
    let local = "type: openai, api_base: 'http://localhost/v1'";
    let seeing = model(local, "model: p/m, multimodal: true");
    assert_eq!(request(&seeing, &[tool()], &awkward_history()), expected);

    let blind = model(local, "model: p/m, stream: false, multimodal: false");
    let blind = request(&blind, &[], &awkward_history()).to_string();
    assert!(blind.starts_with(r#"{"model":"m","stream":false,"messages":"#), "{blind}");
    assert_eq!((blind.matches("image is left out").count(), blind.contains(DOT)), (2, false));
}

fn sent(id: &str, history: &[Message]) -> Value {
    request(&model(GATEWAY, &format!("model: p/{id}")), &[], history)["messages"].take()
}

fn round(id: &str) -> [Message; 2] {
    [calling(vec![call(id, "f", "{}")]), Message::Results(vec![result(id, true, "x")])]
}

fn roles(body: &str) -> String {
    let request: Value = serde_json::from_str(body).unwrap();
    let messages = request["messages"].as_array().unwrap().iter();
    messages.map(|message| &message["role"].as_str().unwrap()[..1]).collect()
}

#[test]
fn roles_take_turns_for_a_model_that_is_known_for_it_or_complains() {
    let history = [&[said("Hi"), user("A"), user("B")][..], &round("a"), &[user("C")]].concat();
    for (id, at_first) in
        [("devstral-small", "uauauatau"), ("gemma-3", "uauauatau"), ("m", "auuatu")]
    {
        let mut encoded_request =
            model(GATEWAY, &format!("model: p/{id}")).open_request("", &[], None);
        history.iter().for_each(|message| encoded_request.push(message));
        assert_eq!(roles(&body(&encoded_request)), at_first, "{id}");
        assert!(!refit(&encoded_request, "the server is busy"));
        assert_eq!(refit(&encoded_request, "Conversation roles must alternate"), id == "m");
        assert!(!refit(&encoded_request, "Conversation roles must alternate"));
        assert_eq!(roles(&body(&encoded_request)), "uauauatau", "{id}");
    }
}

#[test]
fn ids_go_back_unchanged_to_their_model_and_fitted_to_another() {
    let long = "functions.read:".repeat(9);
    let ids_for = |model: &str, id: &str| {
        let messages = sent(model, &round(id));
        let [.., call, result] = &messages.as_array().unwrap()[..] else { panic!("{messages}") };
        assert_eq!(call["tool_calls"][0]["id"], result["tool_call_id"]);
        result["tool_call_id"].as_str().unwrap().to_owned()
    };
    assert_eq!(ids_for("m", &long), long);
    assert_eq!(ids_for("other", "call_1"), "call_1");
    assert!(ids_for("other", &long).len() <= 40);
    assert_ne!(ids_for("other", &long), ids_for("other", &(long.clone() + "2")));
    assert_eq!(ids_for("mistral-large-latest", "abcDEF123"), "abcDEF123");
    let fitted = ids_for("mistral-large-latest", "call_1");
    assert!(fitted.len() == 9 && fitted.chars().all(char::is_alphanumeric), "{fitted}");
}

#[test]
fn a_call_without_reasoning_gets_what_the_server_wants_in_its_place() {
    assert_eq!(sent("deepseek-v4-pro", &round("a"))[1]["reasoning_content"], "");
    let signature = &sent("gemini-3.8-flash", &round("a"))[1]["tool_calls"][0]["extra_content"];
    assert_eq!(signature["google"]["thought_signature"], "skip_thought_signature_validator");

    assert_eq!(sent("m", &round("a"))[1].get("reasoning_content"), None);
    let (model, text, sealed) = ("p/m".into(), "Hi".into(), vec![json!("reasoning_content")]);
    let thought = Message::Assistant(Reply { model, text, sealed, ..Reply::default() });
    let messages = sent("m", &[&round("a")[..], &[thought, user("On")], &round("b")].concat());
    assert_eq!([&messages[1]["reasoning_content"], &messages[5]["reasoning_content"]], ["", ""]);
}

#[test]
fn claude_is_told_where_the_cache_ends() {
    let history = [&[user("Go")][..], &round("a"), &round("b")].concat();
    let messages = sent("anthropic/claude-sonnet-5.6", &history);
    let is_marked = |at: &usize| messages[at]["content"][0]["cache_control"].is_object();
    assert_eq!((0..6).filter(is_marked).collect::<Vec<_>>(), [0, 3, 5]);
}

#[tokio::test]
async fn usage_is_read_in_each_vendors_spelling() {
    let cached = json!({"cached_tokens": 4});
    let own_key = json!({"upstream_inference_cost": 2});
    #[rustfmt::skip]
    let cases = [
        (json!({"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 14, "prompt_tokens_details": cached}), None),
        (json!({"prompt_tokens": 9, "completion_tokens": 5, "cached_tokens": 4, "cost": 1, "is_byok": true, "cost_details": own_key}), Some(3.0)),
    ];
    for (tokens, cost) in cases {
        let end = decode(&CHAT, &(finish("stop") + &events([json!({"usage": tokens})]))).await.end;
        assert_eq!(end.unwrap().usage, usage(9, 5, 4).map(|usage| Usage { cost, ..usage }));
    }
}

#[test]
fn each_family_gets_the_settings_it_accepts() {
    let local = "type: openai, api_base: 'http://localhost/v1'";
    let deepseek = "type: openai, api_base: 'https://api.deepseek.com'";
    let router = "type: openai, api_base: 'https://openrouter.ai/api/v1'";
    let thinking = |on: bool| json!({"enable_thinking": on});
    #[rustfmt::skip]
    let cases = [
        (GATEWAY, "gpt-4.1", None, json!({"max_completion_tokens": 9, "temperature": 0.5})),
        (GATEWAY, "gpt-5-mini", Some("off"), json!({"max_completion_tokens": 9, "reasoning_effort": "minimal"})),
        (GATEWAY, "gpt-5.2", Some("minimal"), json!({"max_completion_tokens": 9, "reasoning_effort": "low"})),
        (GATEWAY, "gpt-5.4", Some("off"), json!({"max_completion_tokens": 9, "temperature": 0.5, "reasoning_effort": "none"})),
        (local, "o3", Some("off"), json!({"max_completion_tokens": 9, "reasoning_effort": "low"})),
        (deepseek, "deepseek-v4-pro", Some("off"), json!({"max_tokens": 9, "temperature": 0.5, "thinking": {"type": "disabled"}})),
        (router, "anthropic/claude-sonnet-5.6", Some("off"), json!({"max_tokens": 9, "reasoning": {"effort": "low"}})),
        (GATEWAY, "gpt-9-unheard", Some("off"), json!({"max_completion_tokens": 9, "reasoning_effort": "low"})),
        (local, "llama", None, json!({"max_tokens": 9, "temperature": 0.5})),
        (local, "qwen3", Some("high"), json!({"max_tokens": 9, "temperature": 0.5, "reasoning_effort": "high", "chat_template_kwargs": thinking(true)})),
    ];
    for (provider, id, level, expected) in cases {
        let row = format!("model: p/{id}, max_tokens: 9, temperature: 0.5");
        assert_eq!(options(&model(provider, &row), level), expected, "{id}");
    }
}

#[test]
fn what_siblings_share_is_marked_where_the_server_is_known_to_take_it() {
    let router = "type: openai, api_base: 'https://openrouter.ai/api/v1'";
    for (provider, id, is_marked) in [
        (router, "openai/gpt-5.6-sol", true),
        (router, "openai/gpt-6.2-sol-pro", true),
        (router, "openai/gpt-5.4", false),
        (GATEWAY, "gpt-5.6-sol", false),
    ] {
        let model = model(provider, &format!("model: p/{id}"));
        let mut request = model.open_request("Be brief.", &[], None);
        request.push(&user("Shared"));
        request.mark_shared();
        [user("Own"), said("Done"), user("More")].iter().for_each(|it| request.push(it));
        let sent: Value = serde_json::from_str(&body(&request)).unwrap();
        let messages = sent["messages"].as_array().unwrap();
        let mark = json!({"mode": "explicit"});
        let marked = messages.iter().map(|message| &message["content"][0]);
        let marked = marked.filter(|part| part["prompt_cache_breakpoint"] == mark);
        let expected = if is_marked { vec!["Be brief.", "Shared"] } else { vec![] };
        assert_eq!(Vec::from_iter(marked.map(|part| &part["text"])), expected, "{id}");
    }
}
