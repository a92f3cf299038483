//! Makes up the jobs that a chat's model hands out. Each child adds one line to two files.

use serde_json::json;

use super::audit::{FILES, LINES_AT_FIRST};
use crate::kit::simulation::plot::Plot;

/// The kinds of work in it, and the script of the chat's model.
pub fn any(plot: &mut Plot) -> (Vec<&'static str>, String) {
    if plot.rng.u8(..5) == 0 {
        return (vec!["workflow"], workflow(plot));
    }
    let (kinds, calls): (Vec<_>, Vec<_>) = (0..plot.rng.usize(1..=3)).map(|_| call(plot)).unzip();
    (kinds, format!("{}\n{}", calls.join("\nand "), land(plot)))
}

pub fn answer(plot: &mut Plot, task: &str) -> String {
    let call = json!({"resume": task, "prompt": work(plot, ""), "description": "chore"});
    format!("call spawn_agent {call}\n{}", land(plot))
}

fn call(plot: &mut Plot) -> (&'static str, String) {
    const ASKING: &str = r#"call send_message {"id": "parent", "message": "Which?", "wait": true}"#;
    let kinds = ["copy", "copy", "fork", "question", "runner", "runner", "command", "write"];
    let kind = kinds[plot.rng.usize(..kinds.len())];
    let mut spawn = json!({"agent": "general", "description": "chore", "isolation": "worktree"});
    let (tool, arguments) = match kind {
        "command" => ("run_command", json!({"command": format!("touch {}", plot.name("deed"))})),
        "write" => ("write", json!({"path": plot.name("deed"), "content": "x"})),
        _ => {
            spawn["prompt"] = work(plot, if kind == "question" { ASKING } else { "" }).into();
            spawn["fork"] = (kind == "fork").into();
            spawn["runner"] = (kind == "runner").then_some("far").into();
            ("spawn_agent", spawn)
        }
    };
    (kind, format!("call {tool} {arguments}"))
}

/// The prompt of a child.
fn work(plot: &mut Plot, ending: &str) -> String {
    let files = plot.rng.choose_multiple(FILES, 2).join(" ");
    let (after, line) = (plot.rng.usize(1..=LINES_AT_FIRST), plot.name("work"));
    let call = json!({"command": format!("sed -i '{after}a {line}' {files}")});
    plot.cue(format!("call run_command {call}\n{ending}").trim_end().into())
}

fn land(plot: &mut Plot) -> &'static str {
    match plot.rng.u8(..8) {
        0 => "say It can wait.",
        1 => r#"call land {"check": "! grep -q 'work-.*[05]x' *.txt"}"#,
        2 => r#"call land {"check": "grep -q first a.txt"}"#,
        _ => "call land {}",
    }
}

fn workflow(plot: &mut Plot) -> String {
    let (here, there) = (work(plot, ""), work(plot, ""));
    let script = format!(
        "export const meta = {{name: 'chores', description: 'Two chores'}}\n\
         await parallel([\n\
           () => agent('{here}', {{label: 'here', isolation: 'worktree'}}),\n\
           () => agent('{there}', {{label: 'there', runner: 'far'}}),\n\
         ])\n\
         return await land()"
    );
    format!("call run_workflow {}", json!({"script": script}))
}
