use coddy_config::Env;

use super::*;
use crate::testing::*;

const SCRIPT: &str = "\u{feff}- when: Review\r
  pace_ms: 10
  replies:
    - thought: Reading first.
      calls: [{tool: read, arguments: {path: 404, limit: 5, flags: [true, x]}}]
    - text: 'Saw {{results.1}} {{other}}'
      if_failed: {text: 'No: {{results}}'}
- {when: quick, replies: [text: All at once.]}
";

/// The pieces of the next reply, or the error after the provider's name.
async fn play(script: &str, history: &[Message]) -> Result<Vec<Piece>, String> {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("s.yaml"), script).unwrap();
    let config = config(home.path(), "type: replay, script: s.yaml", "model: p/m", Env::default());
    let model = model_of(&config);
    let mut prompt = model.open_request("", &[tool()], None);
    history.iter().for_each(|message| prompt.push(message));
    let shorten = |message: String| message.replace(&*home.path().to_string_lossy(), "~");
    let mut reply = model.stream(&prompt).await.map_err(|error| shorten(error.message))?;
    let mut pieces = Vec::new();
    while let Ok(piece) = reply.next().await {
        pieces.push(piece);
    }
    Ok(pieces)
}

async fn texts(history: &[Message]) -> Vec<String> {
    let pieces = play(SCRIPT, history).await.unwrap().into_iter();
    pieces
        .filter_map(|piece| if let Piece::Text(text) = piece { Some(text) } else { None })
        .collect()
}

#[tokio::test(start_paused = true)]
async fn arguments_take_their_types_from_the_schema_or_else_their_looks() {
    let calls = vec![call("replay_1", "read", r#"{"path":"404","limit":5,"flags":[true,"x"]}"#)];
    let done = Completion { calls, usage: usage(19, 16, 0), ..Completion::default() };
    let thought = |text: &str| Piece::Thought(text.into());
    let expected = vec![thought("Reading "), thought("first."), Piece::Done(done)];
    assert_eq!(play(SCRIPT, &[user("please review")]).await, Ok(expected));
}

#[tokio::test(start_paused = true)]
async fn a_reply_follows_the_latest_message_and_what_really_happened() {
    let after = |ok, text| {
        let results = Message::Results(vec![result("a", ok, text)]);
        vec![user("review"), calling(vec![call("a", "read", "{}")]), results]
    };
    assert_eq!(texts(&after(true, "{{results}}")).await, ["Saw ", "{{results}} ", "{{other}}"]);
    assert_eq!(texts(&after(false, "refused")).await, ["No: ", "refused"]);
    assert_eq!(texts(&[after(true, ""), vec![user("quick")]].concat()).await, ["All at once."]);
}

#[tokio::test]
async fn a_script_that_cannot_answer_says_why() {
    let spent = [user("quick"), calling(Vec::new())];
    for (script, history, cause) in [
        (SCRIPT, &[user("Hi")][..], "no conversation in ~/s.yaml matches the message: Hi;"),
        (SCRIPT, &spent, r#"the conversation "quick" in ~/s.yaml has no reply 2;"#),
        (
            "- replies:\n  - text: a\n  - txt: b",
            &[],
            "~/s.yaml:3: [0].replies[1].txt: unknown field",
        ),
        ("when: x", &[], "expected a list"),
    ] {
        let error = play(script, history).await.unwrap_err();
        assert!(
            error.starts_with(r#"provider "p" (replay): "#) && error.contains(cause),
            "{error}"
        );
    }
}
