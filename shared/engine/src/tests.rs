//! The whole engine on a paused clock, against a replayed model.

mod limits;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use coddy_config::{ConfigSource, Env, Overrides};
use coddy_store::{Event, Part, TaskKind, TaskRecord, TaskStatus};
use serde_json::{Value, json};

use crate::session::tasks::{Task, TaskView};
use crate::{Engine, Session};

const CONFIG: &str = "
providers: [{name: replay, type: replay, script: script.yaml, max_concurrent: 3}]
models: [{model: replay/test}]
subagents: {max_turns: 2, when_full: queue}
";

/// Each child's task, the replies that it gets, and the pause before each word of them.
fn children() -> Vec<(&'static str, Value, u64)> {
    let read = |path| json!({"calls": [{"tool": "read", "arguments": {"path": path}}]});
    vec![
        ("succeed", json!([{"text": "done"}]), 100),
        ("dawdle", json!([{"text": "word ".repeat(100)}]), 1_000),
        ("say nothing", json!([{"text": " "}]), 0),
        ("run out of turns", json!([read("."), read(".")]), 0),
        ("lose the provider", json!([read(".")]), 0),
        ("panic", json!([read("config.yaml")]), 0),
    ]
}

struct PanickingEditor;

#[async_trait::async_trait]
impl coddy_tools::Editor for PanickingEditor {
    async fn read(&self, _: &Path) -> Option<String> {
        std::panic::resume_unwind(Box::new("the editor broke"))
    }

    async fn write(&self, _: &Path, _: &str) -> Result<(), String> {
        Ok(())
    }
}

/// An engine whose parent answers the prompt `go <n>.` with the spawns of `batches[n]`.
fn engine(dir: &Path, batches: &[Vec<Value>]) -> Arc<Engine> {
    let parents = batches.iter().enumerate().map(|(n, spawns)| {
        let calls: Vec<_> =
            spawns.iter().map(|call| json!({"tool": "spawn_agent", "arguments": call})).collect();
        json!({"when": format!("go {n}."), "replies": [{"calls": calls}, {"text": "ok"}]})
    });
    let news = json!({"when": "these tasks have ended", "replies": [{"text": "noted"}]});
    let still_empty = json!({"when": "your reply was empty", "replies": [{"text": " "}]});
    let children = children()
        .into_iter()
        .map(|(when, replies, pace)| json!({"when": when, "replies": replies, "pace_ms": pace}));
    let script: Value = parents.chain([news, still_empty]).chain(children).collect();
    let engine = replaying(dir, CONFIG, &script);
    std::fs::write(dir.join("work/config.yaml"), "a file to read").unwrap();
    engine
}

/// An engine in `dir`, with an empty folder `work` beside its home.
pub(crate) fn replaying(dir: &Path, config: &str, script: &Value) -> Arc<Engine> {
    std::fs::create_dir(dir.join("work")).unwrap();
    std::fs::write(dir.join("script.yaml"), serde_yaml::to_string(script).unwrap()).unwrap();
    std::fs::write(dir.join("config.yaml"), config).unwrap();
    let places = Overrides {
        home: Some(dir.join("home")),
        config: Some(dir.join("config.yaml")),
        ..Overrides::default()
    };
    crate::ops::new_engine(Arc::new(ConfigSource::new(Env::default(), places).unwrap()))
}

async fn settle(session: &Arc<Session>) {
    for task in session.tasks.running() {
        task.finished().await;
    }
    // On the paused clock, this returns only when nothing else can run.
    tokio::time::sleep(Duration::from_secs(3_600)).await;
}

#[tokio::test(start_paused = true)]
async fn every_way_out_frees_its_slot_and_is_reported_once() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut spawn = || {
        let task = random.choice(children()).unwrap().0;
        json!({"agent": "general", "prompt": task, "background": random.bool(), "timeout_seconds": 20})
    };
    let batches: Vec<Vec<_>> = (0..40).map(|_| (0..6).map(|_| spawn()).collect()).collect();
    let dir = tempfile::tempdir().unwrap();
    let engine = engine(dir.path(), &batches);

    let mut endings = BTreeMap::<String, usize>::new();
    for n in 0..batches.len() {
        let session = engine.new_session(&dir.path().join("work")).unwrap();
        session.clients.set_editor(Some(Arc::new(PanickingEditor)));
        if random.u8(..10) == 0 {
            std::fs::write(session.bundle.dir().join("subagents"), "no child can be stored")
                .unwrap();
        }
        let turn = crate::ops::prompt(&session, vec![Part::Text(format!("go {n}."))]).unwrap();
        tokio::time::sleep(Duration::from_millis(random.u64(1..3_000))).await;
        match random.u8(..5) {
            0 => session.turns.cancel(),
            1 => session
                .tasks
                .running()
                .iter()
                .filter(|_| random.bool())
                .for_each(|task| task.stop.cancel()),
            2 => engine.close_session(session.id()).await,
            _ => {}
        }
        turn.ended().await;
        settle(&session).await;
        assert!(engine.slots.are_all_free() && session.turns.running().is_none(), "batch {n}");

        let session = engine.open_session(session.id().as_str(), &dir.path().join("work")).unwrap();
        crate::ops::prompt(&session, vec![Part::Text("succeed".into())]).unwrap().ended().await;
        let mut reported = Vec::new();
        let collect = |event| match event {
            Event::Input(input) => reported.extend(input.reports),
            Event::CallEnded { outcome, .. } => reported.extend(outcome.reports),
            _ => {}
        };
        session.bundle.for_each_event(collect).unwrap();
        reported.sort();
        let tasks = TaskView::of(&session).list();
        assert_eq!(reported, tasks.iter().map(|task| task.id).collect::<Vec<_>>(), "batch {n}");
        for task in tasks {
            let error =
                task.error.filter(|_| task.status == TaskStatus::Failed).unwrap_or_default();
            let cause = ["panicked", "max_turns", "no final message", "cannot create", "provider"];
            let cause = cause.into_iter().find(|cause| error.contains(cause));
            *endings.entry(cause.map_or(task.status.to_string(), str::to_owned)).or_default() += 1;
        }
    }
    let expected = [
        "cannot create",
        "max_turns",
        "no final message",
        "panicked",
        "provider",
        "stopped",
        "succeeded",
        "timed_out",
    ];
    assert_eq!(endings.keys().collect::<Vec<_>>(), expected);
    assert!(endings.values().sum::<usize>() >= 200, "{endings:?}");
}

#[tokio::test(start_paused = true)]
async fn waiting_for_a_slot_or_a_provider_counts_against_no_timeout() {
    // Each takes 100 s, three run at a time, and the last has waited for 200 s.
    let spawn =
        json!({"agent": "general", "prompt": "dawdle", "background": true, "timeout_seconds": 110});
    let dir = tempfile::tempdir().unwrap();
    let session =
        engine(dir.path(), &[vec![spawn; 7]]).new_session(&dir.path().join("work")).unwrap();
    crate::ops::prompt(&session, vec![Part::Text("go 0.".into())]).unwrap();
    settle(&session).await;
    let statuses: Vec<_> = TaskView::of(&session).list().iter().map(|task| task.status).collect();
    assert_eq!(statuses, [TaskStatus::Succeeded; 7]);
}

#[tokio::test]
async fn a_task_that_panics_outside_a_turn_fails_with_the_text() {
    let dir = tempfile::tempdir().unwrap();
    let engine = engine(dir.path(), &[]);
    let session = engine.new_session(&dir.path().join("work")).unwrap();
    let record = TaskRecord::new(session.id().clone(), TaskKind::Command, "make".into());
    let stop = session.closing.child_token();
    let task = Task::open(&session, record, None, stop, &engine.config().unwrap()).unwrap();
    task.drive(async { std::panic::resume_unwind(Box::new("the pipe broke")) });
    task.finished().await;
    let TaskRecord { status, error, .. } = task.record();
    assert_eq!(
        (status, error.as_deref()),
        (TaskStatus::Failed, Some("coddy panicked: the pipe broke"))
    );
}
