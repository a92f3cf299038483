//! The Responses API, from recorded and written bodies.

use coddy_store::{Message, Reply};
use serde_json::{Value, json};

use super::RESPONSES;
use crate::reply::Draft;
use crate::testing::*;
use crate::{Completion, ErrorKind, Finish};

const PROVIDER: &str = "type: openai_responses";

fn event(kind: &str, key: &str, value: Value) -> Value {
    json!({"type": format!("response.{kind}"), key: value})
}

#[tokio::test]
async fn what_llama_server_sent_decodes_however_it_is_split_and_not_when_it_is_cut() {
    let capture = include_str!("../../captures/responses-tool-call.sse");
    let id = "fc_JE7YgZKkpf8tQZXk34ajYZZ1G3ftxbOW";
    let calls = vec![call(id, "read", r#"{"path": "marker.txt"}"#)];
    let end = Completion { calls, usage: usage(170, 20, 169), ..Completion::default() };
    let expected = Decoded::of("", Ok(end));
    assert_eq!(decode(&RESPONSES, capture).await, expected);
    for at in 0..capture.len() {
        let parts = <[_; 2]>::from(capture.as_bytes().split_at(at));
        assert_eq!(decode_parts(&RESPONSES, parts).await, expected, "{at}");
    }
    for end in 0..capture.rfind("usage").unwrap() {
        let decoded = decode_whole(&RESPONSES, &capture[..end]).await;
        assert_eq!(decoded.end, Err(ErrorKind::Interrupted), "{end}");
    }
}

/// A message goes back with its text as a string.
fn as_input(output: &Value) -> Value {
    let mut item = output.clone();
    if let Some(text) = output.pointer("/content/0/text") {
        item["content"] = text.clone();
    }
    item
}

#[tokio::test]
async fn reasoning_is_sealed_alike_from_a_stream_and_a_document_and_goes_back_first() {
    let summary = json!([{"type": "summary_text", "text": "Hmm"}]);
    let content = json!([{"type": "output_text", "text": "Hé"}]);
    let items = json!([
        {"type": "reasoning", "id": "rs", "summary": summary, "encrypted_content": "E"},
        {"type": "message", "role": "assistant", "content": content},
        {"type": "function_call", "call_id": "a", "name": "f", "arguments": "{}"},
    ]);
    let response = json!({"status": "completed", "output": items, "error": null});
    let stream = events([
        event("reasoning_summary_text.delta", "delta", json!("Hmm")),
        event("output_item.done", "item", items[0].clone()),
        event("output_item.done", "item", json!({"type": "reasoning", "id": "not_stored"})),
        event("output_text.delta", "delta", json!("Hé")),
        event("output_item.done", "item", items[1].clone()),
        event("output_item.done", "item", items[2].clone()),
        event("completed", "response", response.clone()),
    ]);
    let (calls, sealed) = (vec![call("a", "f", "{}")], vec![items[0].clone()]);
    let end = Completion { calls: calls.clone(), sealed: sealed.clone(), ..Default::default() };
    let expected = Decoded { thought: "Hmm".into(), ..Decoded::of("Hé", Ok(end)) };
    assert_eq!(decode(&RESPONSES, &stream).await, expected);
    assert_eq!(decode(&RESPONSES, &response.to_string()).await, expected);

    let reply =
        Reply { model: "p/m".into(), text: "Hé".into(), calls, sealed, ..Reply::default() };
    let history = [Message::Assistant(reply)];
    let sent_to = |row| request(&model(PROVIDER, row), &[], &history);
    let items = [0, 1, 2].map(|index| as_input(&items[index]));
    assert_eq!(sent_to("model: p/m")["input"], json!(items));
    assert_eq!(sent_to("model: p/other")["input"], json!([items[1], items[2]]));
}

#[tokio::test]
async fn items_go_back_in_their_order_and_with_their_phase() {
    let thought = |id| json!({"type": "reasoning", "id": id, "encrypted_content": "E"});
    let call = |id| json!({"type": "function_call", "call_id": id, "name": "f", "arguments": "{}"});
    let message = |text, phase| {
        let content = json!([{"type": "output_text", "text": text}]);
        json!({"type": "message", "role": "assistant", "content": content, "phase": phase})
    };
    let (first, last) = (message("Hé", "commentary"), message("Ho", "final_answer"));
    let items = [thought("1"), first, call("a"), thought("2"), last, call("b")];
    let streamed = items.iter().flat_map(|item| {
        let text = item.pointer("/content/0/text");
        let delta = text.map(|text| event("output_text.delta", "delta", text.clone()));
        let [added, done] =
            ["output_item.added", "output_item.done"].map(|it| event(it, "item", item.clone()));
        [added].into_iter().chain(delta).chain([done])
    });
    let stream = events(streamed.chain([event("completed", "response", json!({}))]));
    for body in [stream, json!({"output": items}).to_string()] {
        let history = [kept(decode(&RESPONSES, &body).await, "p/m")];
        let sent = request(&model(PROVIDER, "model: p/m"), &[], &history);
        assert_eq!(sent["input"], items.iter().map(as_input).collect::<Value>());
    }
}

#[test]
fn an_open_reasoning_item_is_progress() {
    let mut draft = Draft::default();
    let added = event("output_item.added", "item", json!({"type": "reasoning"}));
    assert!((RESPONSES.decoder)().event(&added.to_string(), &mut draft).is_ok());
    assert!(draft.size() > 0);
}

#[tokio::test]
async fn siblings_share_a_cache_key_and_a_breakpoint_and_writes_are_counted() {
    let model = model(PROVIDER, "model: p/gpt-5.6-sol");
    let [north, south] = ["North", "South"].map(|task| request(&model, &[tool()], &[user(task)]));
    assert_eq!(north["prompt_cache_key"], south["prompt_cache_key"]);
    assert_ne!(north["prompt_cache_key"], request(&model, &[], &[])["prompt_cache_key"]);
    let breakpoint = json!({"mode": "explicit"});
    let text =
        json!({"type": "input_text", "text": "Be brief.", "prompt_cache_breakpoint": breakpoint});
    assert_eq!(north["input"][0], json!({"role": "developer", "content": [text]}));

    let tokens = json!({"input_tokens": 9, "input_tokens_details": {"cache_write_tokens": 7}});
    let end = decode(&RESPONSES, &json!({"output": [], "usage": tokens}).to_string()).await.end;
    assert_eq!(end.unwrap().usage.unwrap().cache_write_tokens, 7);
}

#[test]
fn an_account_that_may_not_have_summaries_is_asked_without() {
    for (level, reasoning) in [(None, json!({})), (Some("low"), json!({"effort": "low"}))] {
        let request = model(PROVIDER, "model: p/gpt-5.4").open_request("", &[], level);
        let refusal = "Your organization must be verified to generate reasoning summaries.";
        assert_eq!([refit(&request, refusal), refit(&request, refusal)], [true, false]);
        assert_eq!(serde_json::from_str::<Value>(&body(&request)).unwrap()["reasoning"], reasoning);
    }
}

#[tokio::test]
async fn a_reply_that_is_stopped_says_why() {
    let opened = json!({"type": "function_call", "call_id": "a", "name": "f"});
    let start = [
        event("output_item.added", "item", opened),
        event("function_call_arguments.delta", "delta", json!("{")),
    ];
    let incomplete = |reason| {
        let response = json!({"status": "incomplete", "incomplete_details": {"reason": reason}});
        event("incomplete", "response", response)
    };
    let cut = |finish| {
        let calls = vec![call("a", "f", "{")];
        Ok(Completion { calls, cut_short: vec![0], finish, ..Completion::default() })
    };
    let overflow = json!({"error": {"code": "context_length_exceeded"}});
    for (last, end) in [
        (incomplete("max_output_tokens"), cut(Finish::Length)),
        (incomplete("content_filter"), cut(Finish::Refusal)),
        (event("failed", "response", overflow), Err(ErrorKind::ContextOverflow)),
        (event("failed", "response", json!({"status": "failed"})), Err(ErrorKind::Interrupted)),
        (json!({"type": "error", "code": "insufficient_quota"}), Err(ErrorKind::OutOfQuota)),
    ] {
        let stream = events(start.iter().cloned().chain([last]));
        assert_eq!(decode(&RESPONSES, &stream).await.end, end, "{stream}");
    }
}

#[test]
fn an_awkward_history_is_well_formed() {
    let model = model(PROVIDER, "model: p/m, multimodal: true");
    let sent = request(&model, &[tool()], &awkward_history());
    assert_eq!(sent["instructions"], "Be brief.");
    assert_eq!(sent["tools"][0]["strict"], false);
    let image = &sent["input"][1]["content"][0];
    assert_eq!(image["image_url"], format!("data:image/png;base64,{DOT}"));
    let (id, output) =
        ("f.read:0-2", json!([{"type": "input_text", "text": "(no output)"}, image]));
    let expected = [
        json!({"type": "function_call", "call_id": id, "name": "read", "arguments": "{\"a\":1}"}),
        json!({"type": "function_call", "call_id": "b", "name": "no_20such", "arguments": "{}"}),
        json!({"type": "function_call_output", "call_id": id, "output": output}),
        json!({"type": "function_call_output", "call_id": "b", "output": "cut short"}),
    ];
    assert_eq!(sent["input"].as_array().unwrap()[2..6], expected);
}

#[test]
fn options_suit_the_model() {
    let include = json!(["reasoning.encrypted_content"]);
    let low = json!({"effort": "low", "summary": "auto"});
    for (id, level, mut expected) in [
        ("gpt-4.1", None, json!({"temperature": 0.5})),
        ("gpt-5.6-sol", None, json!({"reasoning": {"summary": "auto"}, "include": include})),
        ("o3", Some("off"), json!({"reasoning": low, "include": include})),
    ] {
        expected["store"] = false.into();
        expected["max_output_tokens"] = 99.into();
        expected["input"] = json!([]);
        let row = format!("model: p/{id}, max_tokens: 99, temperature: 0.5");
        assert_eq!(options(&model(PROVIDER, &row), level), expected, "{id}");
    }
}

#[tokio::test]
async fn two_messages_of_one_reply_do_not_run_together() {
    let message = |text: &str| {
        let added = event("output_item.added", "item", json!({"type": "message"}));
        [added, event("output_text.delta", "delta", json!(text))]
    };
    let ([a, b], [c, d]) = (message("One."), message("Two."));
    let stream = events([a, b, c, d, event("completed", "response", json!({}))]);
    let expected = Decoded::of("One.\n\nTwo.", Ok(Completion::default()));
    assert_eq!(decode_whole(&RESPONSES, &stream).await, expected);
}
