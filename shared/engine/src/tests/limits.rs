//! The limits on a session and on the calls of its model.

use coddy_store::{Bundle, TaskRecord};
use tempfile::TempDir;
use tokio::sync::broadcast::error::TryRecvError;
use tokio::time::Instant;

use super::*;
use crate::{Interviewer, Question};

const PROVIDER: &str = "
providers: [{name: replay, type: replay, script: script.yaml}]
models: [{model: replay/test, max_context_tokens: 10000000}]
tools:
  permission_mode: bypass
";

/// A chat whose model plays the `others`, and answers `go` with one reply for each of `calls`.
fn chat(settings: &str, calls: &[(&str, Value)], others: &[Value]) -> (TempDir, Arc<Session>) {
    let replies = calls.iter().map(|(tool, arguments)| json!({"calls": [call(tool, arguments)]}));
    let go =
        json!({"when": "go", "replies": Value::from_iter(replies.chain([json!({"text": "ok"})]))});
    let script = others.iter().cloned().chain([go]).collect();
    let dir = tempfile::tempdir().unwrap();
    let engine = replaying(dir.path(), &format!("{PROVIDER}{settings}"), &script);
    let session = engine.new_session(&dir.path().join("work")).unwrap();
    (dir, session)
}

fn call(tool: &str, arguments: &Value) -> Value {
    json!({"tool": tool, "arguments": arguments})
}

/// A conversation that takes an hour.
fn endless(when: &str) -> Value {
    json!({"when": when, "replies": [{"text": "word"}], "pace_ms": 3_600_000})
}

/// Runs a turn, and returns the [`texts`] that it added.
async fn say(session: &Arc<Session>, prompt: &str) -> Vec<String> {
    let before = texts(session).len();
    crate::ops::prompt(session, vec![Part::Text(prompt.into())]).unwrap().ended().await;
    texts(session).split_off(before)
}

/// The results of calls, and the notices.
fn texts(session: &Session) -> Vec<String> {
    let mut texts = Vec::new();
    let collect = |event| match event {
        Event::CallEnded { outcome, .. } => texts.push(outcome.text),
        Event::Notice(text) => texts.push(text),
        _ => {}
    };
    session.bundle.for_each_event(collect).unwrap();
    texts
}

fn first_task(session: &Arc<Session>) -> TaskRecord {
    TaskView::of(session).list().remove(0)
}

fn cut(chars: usize) -> String {
    "x".repeat(chars - 1) + "…"
}

struct Talkative;

#[async_trait::async_trait]
impl Interviewer for Talkative {
    async fn ask(&self, _: &str, _: &[Question]) -> Result<Vec<Vec<String>>, String> {
        Ok(vec![vec!["x".repeat(8_001)]])
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_past_a_limit_is_refused_or_cut() {
    let ask = |questions, options| {
        let question = json!({"question": "a", "options": vec![json!({"label": "b"}); options]});
        json!({"questions": vec![question; questions]})
    };
    let rows = [
        ("coddy_todo_plan_replace", json!({"markdown": "a\n".repeat(101)}), "at most 100 items"),
        ("coddy_todo_item_add", json!({"content": "x".repeat(301)}), &format!(" {}", cut(300))),
        ("question", ask(9, 0), "ask 1 to 8 questions"),
        ("question", ask(1, 21), "at most 20 options"),
        ("question", ask(1, 20), &format!(" {}", cut(8_000))),
        ("coddy_docs_read", json!({"page": "performance"}), "[The page goes on at offset"),
        ("load_skill", json!({"name": "configure-coddy"}), "config_set"),
        ("config_set", json!({"commands": vec!["a"; 101]}), "at most 100 commands"),
        ("config_set", json!({"commands": ["a".repeat(16_385)]}), "at most 16384 bytes"),
        ("config_get", json!({"path": "a.".repeat(16) + "a"}), "is not a key"),
    ];
    let (_dir, session) = chat("", &rows.clone().map(|row| (row.0, row.1)), &[]);
    let person: Arc<dyn Interviewer> = Arc::new(Talkative);
    session.clients.set_interviewer(&person);
    let results = say(&session, "go").await;
    assert_eq!(results.len(), rows.len());
    for ((tool, _, expected), result) in rows.iter().zip(results) {
        assert!(result.contains(expected), "{tool}: {result}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_search_of_the_manual_and_a_title_are_cut() {
    let (_dir, session) =
        chat("", &[("coddy_docs_search", json!({"query": "the", "limit": 99}))], &[]);
    assert_eq!(say(&session, &format!("{} go", "x".repeat(60))).await[0].lines().count(), 30);
    session.engine.disk_queue.flush().await;
    assert_eq!(session.title(), cut(60));
}

#[tokio::test(start_paused = true)]
async fn what_a_child_leaves_is_cut() {
    let write = |n| call("write", &json!({"path": format!("f{n}"), "content": "x".repeat(2_000)}));
    let replies =
        json!([{"calls": Value::from_iter((0..101).map(write))}, {"text": "x".repeat(70_000)}]);
    let spawn = json!({"agent": "general", "prompt": "toil", "description": "x".repeat(60)});
    let (_dir, session) =
        chat("", &[("spawn_agent", spawn)], &[json!({"when": "toil", "replies": replies})]);
    assert!(say(&session, "go").await[0].contains("x\n[report cut at 64 KiB of 70000 bytes"));
    let task = first_task(&session);
    let run = task.agent.unwrap();
    assert_eq!((task.label.chars().count(), run.changed_files.len()), (60, 100));
    let transcript = session.bundle.child(run.session_id).transcript_path();
    assert!(std::fs::read_to_string(transcript).unwrap().contains(&"x".repeat(70_000)));
    let edits = coddy_store::Edits::of(&session.bundle, &first_task(&session)).unwrap();
    assert!(edits.patch().unwrap().len() > 202_000);
    let diff = say(&session, "/diff bg_1").await.remove(0);
    assert_eq!(diff.strip_prefix("```diff\n").unwrap().find('…'), Some(199_999));
}

#[tokio::test(start_paused = true)]
async fn a_write_waits_for_an_undo() {
    let (_dir, session) = chat("", &[("write", json!({"path": "a", "content": "x"}))], &[]);
    let undo = session.engine.store().unwrap().lock_for_undo().unwrap().unwrap();
    let mut turn = std::pin::pin!(say(&session, "go"));
    assert!(tokio::time::timeout(Duration::from_secs(1), &mut turn).await.is_err());
    drop(undo);
    turn.await;
    assert!(session.opened_in().join("a").exists());
}

#[tokio::test(start_paused = true)]
async fn a_wait_for_a_task_has_a_ceiling() {
    let calls = [
        ("spawn_agent", json!({"message": "dawdle"})),
        ("background_wait", json!({"task_id": "bg_1", "timeout_seconds": 9_999})),
        ("background_wait", json!({"task_id": "bg_1"})),
    ];
    let ((_dir, session), began) = (chat("", &calls, &[endless("dawdle")]), Instant::now());
    assert!(say(&session, "go").await[1].starts_with("bg_1 [running]"));
    assert_eq!(began.elapsed().as_secs(), 300 + 60);
}

#[cfg(unix)]
#[tokio::test(start_paused = true)]
async fn a_command_is_waited_for_half_a_minute() {
    let command = format!("exec /bin/sleep 9999 # {}", "x".repeat(60));
    let (_dir, session) = chat("", &[("run_command", json!({"command": command}))], &[]);
    assert!(say(&session, "go").await[0].starts_with("Still running after 30s"));
    assert_eq!(first_task(&session).label.chars().count(), 60);
}

#[tokio::test]
async fn a_search_is_given_up() {
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = silent.local_addr().unwrap();
    let settings = format!("  websearch: {{searxng_url: 'http://{address}'}}");
    let (_dir, session) = chat(&settings, &[("websearch", json!({"query": "a"}))], &[]);
    let stall = async {
        let (held, _) = silent.accept().await.unwrap();
        held.readable().await.unwrap();
        tokio::time::pause();
        held
    };
    let (results, _held) = tokio::join!(say(&session, "go"), stall);
    assert_eq!(results, ["the search failed: it took longer than 30 s"]);
}

#[tokio::test(start_paused = true)]
async fn an_old_task_is_listed_while_it_runs() {
    let mut calls = vec![("spawn_agent", json!({"message": "dawdle"}))];
    calls.extend(vec![("spawn_agent", json!({"agent": "general", "prompt": "nod"})); 50]);
    calls.push(("background_list", json!({})));
    let others = [endless("dawdle"), json!({"when": "nod", "replies": [{"text": "done"}]})];
    let (_dir, session) = chat("", &calls, &others);
    assert!(say(&session, "go").await[51].contains("bg_1 [running]"));
    assert!(say(&session, "/tasks").await[0].contains("bg_1 [running]"));
}

#[tokio::test(start_paused = true)]
async fn of_many_children_the_latest_are_listed_and_remembered() {
    let spawn = call("spawn_agent", &json!({"agent": "general", "prompt": "nod"}));
    let others = [
        json!({"when": "fan out", "replies": [{"calls": vec![spawn; 257]}, {"text": "ok"}]}),
        json!({"when": "nod", "replies": [{"text": "done"}]}),
    ];
    let calls = [
        ("check_agents", json!({})),
        ("background_list", json!({})),
        ("stop_agent", json!({"id": "bg_1"})),
        ("stop_agent", json!({"id": "bg_2"})),
    ];
    let settings =
        "subagents: {max_concurrent: 1, max_spawns_per_turn: 257, auto_stop_when_done: false}";
    let (_dir, session) = chat(settings, &calls, &others);
    say(&session, "fan out").await;
    let results = say(&session, "go").await;
    let expected = ["(57 older ones", "(207 older tasks", "is not running here", "which was idle"];
    assert!((0..4).all(|n| results[n].contains(expected[n])), "{results:?}");
    assert_eq!(say(&session, "/tasks").await[0].matches("[succeeded]").count(), 30);
}

#[tokio::test(start_paused = true)]
async fn memory_runs_are_bounded_in_number_and_time() {
    let (dir, first) = chat("memory: {enable: true}", &[], &[endless("The user wrote")]);
    let began = Instant::now();
    say(&first, "go").await;
    assert_eq!(began.elapsed().as_secs(), 20);
    let others = [(); 16].map(|()| first.engine.new_session(&dir.path().join("work")).unwrap());
    let told = futures_util::future::join_all(others.iter().map(|chat| say(chat, "go"))).await;
    assert_eq!(told.concat(), ["Memory is skipped: its earlier runs are still at work"]);
    first.tasks.running()[0].finished().await;
    assert_eq!((first_task(&first).status, began.elapsed().as_secs()), (TaskStatus::TimedOut, 300));
}

#[tokio::test(start_paused = true)]
async fn a_memory_run_is_bounded_in_rounds_and_in_what_it_sees_and_recalls() {
    let list =
        |n| json!({"calls": [call("coddy_memory_list", &json!({"path": format!("global:{n}")}))]});
    let others = [
        json!({"when": "[CDATA[\ngo round", "replies": Vec::from_iter((0..13).map(list))}),
        json!({"when": "The user wrote", "replies": [{"text": "x".repeat(8_001)}]}),
        json!({"when": "Recalled", "replies": [{"text": "ok"}]}),
    ];
    let (_dir, session) = chat("memory: {enable: true}", &[], &others);
    assert!(say(&session, "go round").await[0].contains("reached max_turns (12)"));
    say(&session, &format!("{}unseen", "y".repeat(32 << 10))).await;
    let read = |bundle: &Bundle| std::fs::read_to_string(bundle.transcript_path()).unwrap();
    let run = TaskView::of(&session).list().pop().unwrap().agent.unwrap();
    assert!(!read(&session.bundle.child(run.session_id)).contains("unseen"));
    assert!(read(&session.bundle).contains(&format!("\\n{}", cut(8_000))));
}

#[tokio::test(start_paused = true)]
async fn a_wake_gives_up_on_a_session_that_is_busy_elsewhere() {
    let (_dir, session) = chat("", &[], &[]);
    let _elsewhere = session.bundle.lock_turn().unwrap().unwrap();
    let (mut events, began) = (session.subscribe(session.cursor()), Instant::now());
    crate::session::wake(&session);
    while texts(&session).is_empty() {
        events.next().await.unwrap();
    }
    assert!(texts(&session)[0].starts_with("The model was not woken"));
    assert_eq!(began.elapsed().as_secs() / 60, 30);
}

#[tokio::test]
async fn notices_and_a_followers_backlog_are_bounded() {
    let (_dir, session) = chat("", &[], &[]);
    (0..21).for_each(|n| session.tell_once(&n.to_string()).unwrap());
    assert_eq!(texts(&session).len(), 20);

    let mut follower = session.engine.activities.follow();
    (0..1025).for_each(|_| session.record(Event::TurnStarted { at: coddy_store::now() }).unwrap());
    assert_eq!(follower.try_recv().err(), Some(TryRecvError::Lagged(1)));
}

#[tokio::test(start_paused = true)]
async fn only_so_many_prompts_wait_for_a_turn_and_a_cancel_keeps_them_all() {
    let (_dir, session) = chat("", &[], &[endless("ponder")]);
    let send = |text: &str| crate::ops::prompt(&session, vec![Part::Text(text.into())]);
    let open = Vec::from_iter((0..=256).map(|n| send(&format!("ponder {n}")).unwrap()));
    assert!(send("more").err().unwrap().to_string().contains("256 messages already wait"));
    session.turns.cancel();
    for prompt in open {
        assert_eq!(prompt.ended().await.stop, coddy_store::Stop::Cancelled);
    }
    let mut kept = Vec::new();
    let mut collect = |event: &Event, _| {
        if let Event::Queued(queued) = event {
            kept.extend(queued.input.texts().map(str::to_owned));
        }
    };
    session.feed.for_each(0..session.cursor(), &mut collect).unwrap();
    assert_eq!(kept, Vec::from_iter((1..=256).map(|n| format!("ponder {n}"))));
}
