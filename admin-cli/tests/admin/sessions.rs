//! `sessions` and `tasks`, on a home with a chat, its children, and a chat of the Go program.

use coddy_store::{AgentRun, Bundle, Event, Input, OpenTask, Replied, Sender, SessionMeta};
use coddy_store::{Sessions, TaskId, TaskKind, TaskRecord, TaskStatus, Usage};
use predicates::str::contains;
use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const MARKUP: &str = "<script>x</script>\n```\n\x1b[2J\u{202e}";
const USAGE: Usage = Usage {
    input_tokens: 1200,
    output_tokens: 300,
    cache_read_tokens: 0,
    cache_write_tokens: 0,
    cost: Some(0.25),
};

fn stored() -> (Sandbox, Bundle) {
    let sandbox = Sandbox::new();
    let chat = Sessions::at(sandbox.root.join(".coddy/sessions")).chat("chat".parse().unwrap());
    create(&chat, "Fix\tthe <b>build", "2026-09-04T10:00:00Z");
    let replied = Replied { model: "a/b".into(), usage: USAGE, ..Replied::default() };
    let mut transcript = chat.open_transcript().unwrap();
    for event in [
        Event::Input(Input::text(Sender::User, MARKUP)),
        Event::Text("Do".into()),
        Event::Text("ne.".into()),
        Event::Replied(replied),
    ] {
        transcript.append(&event).unwrap();
    }
    let (first, mut task) = spawn(&chat, "first", TaskStatus::Succeeded);
    task.log("one\n\x1b[31mtwo\x1b[0m\tthree\n").unwrap();
    spawn(&first, "deep", TaskStatus::Failed);
    spawn(&chat, "second", TaskStatus::Running);

    let go = "../features/fixtures/go-home/sessions/sess_0123456789abcdef01234567";
    for name in ["session.json", "messages.json"] {
        let content = std::fs::read_to_string(format!("{go}/{name}")).unwrap();
        sandbox
            .write(&format!(".coddy/sessions/go/{name}"), &content.replace("{workspace}", "/go"));
    }
    (sandbox, chat)
}

fn create(bundle: &Bundle, title: &str, updated: &str) {
    let mut meta = SessionMeta::new(bundle.id().clone(), "/app".into());
    (meta.title, meta.updated_at) = (Some(title.into()), updated.parse().ok());
    (meta.subagent_run, meta.parent_session_id) =
        (bundle.parent().is_some(), bundle.parent().cloned());
    bundle.create(&meta).unwrap();
}

/// An unfinished run is alive for as long as its files are held.
fn spawn(parent: &Bundle, name: &str, status: TaskStatus) -> (Bundle, OpenTask) {
    let child = parent.child(name.parse().unwrap());
    create(&child, name, "2026-09-01T10:00:00Z");
    let mut task = TaskRecord::new(parent.id().clone(), TaskKind::Agent, format!("look {name}"));
    let run = AgentRun::new("explore".into(), child.id().clone(), "a/b".into());
    (task.status, task.agent) = (status, Some(AgentRun { usage: USAGE, ..run }));
    task.started_at = "2026-09-01T10:00:00Z".parse().unwrap();
    task.finished_at = "2026-09-01T10:02:05Z".parse().ok().filter(|_| !status.is_unfinished());
    (child, parent.tasks().create(TaskId(0), &mut task, None).unwrap())
}

fn ids(sandbox: &Sandbox, flags: &str) -> String {
    let list = sandbox.json(format!("sessions list {flags}").trim());
    let rows = list["sessions"].as_array().unwrap();
    Vec::from_iter(rows.iter().filter_map(|row| row["id"].as_str())).join(" ")
}

#[test]
fn list_filters_pages_and_names_a_damaged_session() {
    let (sandbox, _) = stored();
    assert_eq!(
        sandbox.output("sessions list"),
        "SESSION_ID\tUPDATED_AT\tCWD\tTITLE\nchat\t2026-09-04T10:00:00Z\t/app\tFix\\tthe \
         <b>build\ngo\t2026-09-03T10:01:00Z\t/go\tFind the port\n(total 2)\n"
    );
    assert_eq!(ids(&sandbox, "--children"), "chat go deep first second");
    assert_eq!(ids(&sandbox, "--children --offset 1 --limit 2"), "go deep");
    assert_eq!([ids(&sandbox, "--cwd /go"), ids(&sandbox, "--search BUILD")], ["go", "chat"]);
    sandbox.write(".coddy/sessions/torn/session.json", "{");
    sandbox.run("sessions list").success().stdout(contains("total 2")).stderr(contains("torn"));
}

#[test]
fn show_sums_a_session_up() {
    let (sandbox, _) = stored();
    sandbox.run("sessions show chat").success().stdout(contains("usage: 1.5k tokens, $0.2500\n"));
    sandbox.run("sessions show go").success().stdout(contains("replies: 2\ntool calls: 1\n"));
    assert_eq!(sandbox.json("sessions show deep")["subagent"]["parentSessionId"], "first");
    sandbox.run("sessions show nobody").code(3);
    sandbox.run("sessions show ../chat").code(2);
}

#[test]
fn tree_draws_every_run() {
    assert_eq!(
        stored().0.output("sessions tree chat"),
        "\
SESSION     STATE      TOKENS  COST     DURATION  TASK
chat        -          1.5k    $0.2500  -         Fix\\tthe <b>build
├─ first    succeeded  1.5k    $0.2500  2m5s      bg_1 look first
│  └─ deep  failed     1.5k    $0.2500  2m5s      bg_1 look deep
└─ second   orphaned   1.5k    $0.2500  -         bg_2 look second
"
    );
}

#[test]
fn export_keeps_text_as_text() {
    let (sandbox, _) = stored();
    let export = |format| sandbox.output(&format!("sessions export chat --format {format}"));
    let [md, html, json, jsonl] = ["md", "html", "json", "jsonl"].map(export);
    assert!(
        md.starts_with("# Fix the \\<b\\>build\n") && md.contains("````text\n<script>"),
        "{md}"
    );
    assert!(html.contains("&lt;script&gt;") && !html.contains("<script") && !html.contains("<b>"));
    assert!([&md, &html, &json, &jsonl].iter().all(|text| !text.contains(['\x1b', '\u{202e}'])));
    let said = json!([{"kind": "user", "text": MARKUP}, {"kind": "assistant", "text": "Done."}]);
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["entries"], said);
    let lines = jsonl.lines().skip(1).map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(Value::from_iter(lines), said);
}

#[test]
fn export_reads_the_go_format_leaves_parts_out_and_overwrites_nothing() {
    let (sandbox, _) = stored();
    let kinds = |line| {
        let entries = sandbox.json(line)["entries"].as_array().unwrap().clone();
        Vec::from_iter(entries.iter().filter_map(|entry| entry["kind"].as_str())).join(" ")
    };
    assert_eq!(kinds("sessions export go"), "user thinking tool_call tool_result assistant");
    assert_eq!(kinds("sessions export go --no-tools --no-thinking"), "user assistant");
    sandbox.run("sessions export go --out go.HTML").success();
    sandbox.run("sessions export chat --out go.HTML").code(4);
    assert!(sandbox.read("project/go.HTML").contains("<h1>Find the port</h1>"));
}

#[test]
fn delete_waits_for_idleness_and_takes_the_children() {
    let (sandbox, chat) = stored();
    let turn = chat.lock_turn().unwrap();
    sandbox.run("sessions delete chat").code(4).stderr(contains("at work"));
    drop(turn);
    let run = spawn(&chat.child("first".parse().unwrap()), "busy", TaskStatus::Running);
    for id in ["chat", "first", "busy"] {
        sandbox.run(&format!("sessions delete {id}")).code(4);
    }

    drop(run);
    sandbox.run("sessions delete chat").success();
    assert_eq!(ids(&sandbox, "--children"), "go");
    sandbox.run("sessions delete chat").code(3);
}

#[test]
fn tasks_are_listed_and_their_logs_are_plain() {
    let (sandbox, _) = stored();
    assert_eq!(
        sandbox.output("tasks list chat"),
        "\
bg_1 [succeeded] look first (elapsed 2m5s, 1.5k tokens, $0.2500)
  first bg_1 [failed] look deep (elapsed 2m5s, 1.5k tokens, $0.2500)
bg_2 [orphaned] look second (1.5k tokens, $0.2500)
(total 3)
"
    );
    assert_eq!(sandbox.output("tasks output chat bg_1"), "one\ntwo\tthree\n");
    assert_eq!(sandbox.json("tasks output chat bg_1 --tail 1")["output"], "two\tthree\n");
    sandbox.run("tasks output chat bg_9").code(3);
}
