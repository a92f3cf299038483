//! A call under the names that Claude Code gives it, so that a guard written for it guards here.

use std::path::Path;

use coddy_catalog::{Hook, HookEvent, HookFile};
use coddy_config::PermissionMode;
use coddy_tools::{Move, Workspace, lenient};
use serde_json::{Map, Value, json};

/// Claude Code's name for an argument, and ours. Of two, the first is the usual one.
type Argument = (&'static str, &'static [&'static str]);

const FILE: Argument = ("file_path", &["path"]);
const TEXTS: [&str; 2] = ["old_string", "new_string"];
const BACKGROUND: Argument = ("run_in_background", &["background"]);

fn arguments_of(tool: &str) -> &'static [Argument] {
    match tool {
        "read" | "write" => &[FILE],
        "edit" => &[
            FILE,
            ("old_string", &["oldString"]),
            ("new_string", &["newString"]),
            ("replace_all", &["replaceAll"]),
        ],
        "run_command" => &[BACKGROUND],
        "spawn_agent" => {
            &[("subagent_type", &["agent"]), ("prompt", &["prompt", "message"]), BACKGROUND]
        }
        _ => &[],
    }
}

pub(super) fn permission_mode(mode: PermissionMode) -> &'static str {
    match mode {
        PermissionMode::Ask => "default",
        // Claude Code has no such mode, and this is the nearest that still asks.
        PermissionMode::AcceptEdits | PermissionMode::Sandbox => "acceptEdits",
        PermissionMode::Bypass => "bypassPermissions",
    }
}

/// The call as `hook` expects it, or nothing if it does not match. Where a guard could be looking
/// for either of two names, of the tool or of the file, it gets a view with each.
pub(super) fn views(
    (file, hook): (&HookFile, &Hook),
    tool: &str,
    input: Value,
    workspace: &Workspace,
) -> Vec<(String, Value)> {
    let is_guard = hook.event == HookEvent::PreToolUse;
    if matches!(tool, "mv" | "rm") {
        return views_of_relocation((file, hook), tool, input, workspace);
    }
    let linked = is_guard.then(|| before_link(tool, &input, workspace)).flatten();
    let inputs: Vec<_> = [input].into_iter().chain(linked).collect();
    let with_each_input = |name: String| inputs.iter().map(move |it| (name.clone(), it.clone()));
    names(file, hook, tool).into_iter().flat_map(with_each_input).collect()
}

/// Claude Code moves and deletes with `Bash`, and guards files at `Write` and `Edit`. A guard of
/// either kind is shown the call in its own terms, and one of files once for each end.
fn views_of_relocation(
    (file, hook): (&HookFile, &Hook),
    tool: &str,
    input: Value,
    workspace: &Workspace,
) -> Vec<(String, Value)> {
    let is_named = hook.matches(tool);
    let mut views = Vec::from_iter(is_named.then(|| (tool.to_owned(), input.clone())));
    let knows_the_name = is_named && !hook.matches("") && !file.is_for_claude_code();
    if hook.event != HookEvent::PreToolUse || knows_the_name {
        return views;
    }
    let text = |name: &str| input[name].as_str().unwrap_or_default();
    let ends = match tool {
        "mv" => vec![text("src").into(), Move::destination(text("src"), text("dst"), workspace)],
        _ => vec![std::path::PathBuf::from(text("path"))],
    };
    if let Some(name) = ["Bash", "run_command"].into_iter().find(|it| hook.matches(it)) {
        let is_folder = workspace.resolve(&ends[0]).is_ok_and(|it| workspace.on_disk(&it).is_dir());
        let flags = if tool == "rm" && is_folder { " -rf" } else { "" };
        let words = String::from_iter(ends.iter().map(|end| shell_word(&end.to_string_lossy())));
        views.push((name.into(), json!({"command": format!("{tool}{flags}{words}")})));
    }
    if let Some(name) = ["Write", "Edit", "write", "edit"].into_iter().find(|it| hook.matches(it)) {
        for end in ends {
            let written =
                show("write", &json!({"path": end, "content": ""}).to_string(), workspace);
            let linked = before_link("write", &written, workspace);
            views.extend([written].into_iter().chain(linked).map(|it| (name.to_owned(), it)));
        }
    }
    views
}

/// With a blank before it.
fn shell_word(word: &str) -> String {
    if word.chars().all(|letter| letter.is_alphanumeric() || "_-./~@+".contains(letter)) {
        return format!(" {word}");
    }
    format!(" '{}'", word.replace('\'', "'\\''"))
}

/// The arguments with the path of the link itself, if they name one.
fn before_link(tool: &str, input: &Value, workspace: &Workspace) -> Option<Value> {
    let path = Path::new(input["path"].as_str().filter(|_| arguments_of(tool).contains(&FILE))?);
    let link = workspace.resolve(path.parent()?).ok()?.join(path.file_name()?);
    let mut input = link.is_symlink().then(|| input.clone())?;
    input["file_path"] = workspace.seen(&link).to_string_lossy().into();
    Some(input)
}

pub(super) fn names(file: &HookFile, hook: &Hook, tool: &str) -> Vec<String> {
    let of_server = format!("mcp__{}", tool.trim_start_matches("mcp__"));
    let aliases: &[&str] = match tool {
        "run_command" => &["Bash"],
        "read" => &["Read"],
        "write" => &["Write", "Edit"],
        "edit" => &["Edit", "Write", "MultiEdit"],
        "glob" => &["Glob"],
        "grep" => &["Grep"],
        "print_tree" => &["LS"],
        "spawn_agent" if hook.matches("Agent") => &["Agent"],
        "spawn_agent" => &["Task"],
        "run_workflow" => &["Workflow"],
        "webfetch" => &["WebFetch"],
        "websearch" => &["WebSearch"],
        _ if tool.contains("__") => &[&of_server],
        _ => &[],
    };
    let theirs = aliases.first().filter(|_| aliases.iter().any(|it| hook.matches(it)));
    let guards_all = hook.event == HookEvent::PreToolUse && hook.matches("");
    match (hook.matches(tool), theirs) {
        (false, None) => vec![],
        (false, Some(&theirs)) => vec![theirs.into()],
        (true, Some(&theirs)) if file.is_for_claude_code() => vec![theirs.into()],
        (true, Some(&theirs)) if guards_all => vec![tool.into(), theirs.into()],
        (true, _) => vec![tool.into()],
    }
}

/// The arguments under both names.
pub(super) fn show(tool: &str, arguments: &str, workspace: &Workspace) -> Value {
    let mut input: Map<_, _> = serde_json::from_str(arguments.trim()).unwrap_or_default();
    let is_oppis = tool == "spawn_agent" && input.contains_key("message");
    for &(theirs, spellings) in arguments_of(tool) {
        let given = spellings.iter().filter_map(|&name| input.get(name));
        let value = given.min_by_key(|value| value.is_null() || *value == "").cloned();
        input.remove(theirs);
        if let Some(mut value) = value {
            if matches!(theirs, "run_in_background" | "replace_all") {
                value = lenient::flag(&value).ok().flatten().map_or(value, Value::from);
            }
            input.insert(spellings[0].into(), value.clone());
            input.insert(theirs.into(), value);
        }
    }
    if tool == "edit" {
        show_edits(&mut input, workspace);
    }
    let text = |name| input.get(name).and_then(Value::as_str);
    let derived = match tool {
        "read" | "write" | "edit" => text("file_path")
            .and_then(|path| workspace.resolve(path.as_ref()).ok())
            .map(|path| ("file_path", workspace.seen(&path).to_string_lossy().into())),
        "spawn_agent" => text("agent")
            .map(|name| name.trim().to_lowercase())
            .filter(|name| !name.is_empty())
            .or_else(|| (is_oppis && text("resume").is_none()).then(|| "general".into()))
            .map(|name| ("subagent_type", name.into())),
        "run_command" => input
            .get("timeout_seconds")
            .and_then(|seconds| lenient::positive(seconds).ok()?)
            .map(|seconds| ("timeout", seconds.saturating_mul(1_000).into())),
        _ => None,
    };
    input.extend(derived.map(|(name, value): (&str, Value)| (name.to_owned(), value)));
    input.into()
}

/// Each of several edits gets both names. A guard that knows only the single form finds all of
/// their texts there, with a line break between them.
fn show_edits(input: &mut Map<String, Value>, workspace: &Workspace) {
    let Some(Value::Array(edits)) = input.get_mut("edits").filter(|it| **it != json!([])) else {
        return;
    };
    for edit in edits.iter_mut() {
        *edit = show("edit", &edit.to_string(), workspace);
    }
    let joined = TEXTS.map(|name| {
        let texts = Vec::from_iter(edits.iter().filter_map(|edit| edit[name].as_str()));
        (name.to_owned(), texts.join("\n").into())
    });
    input.extend(joined);
}

/// A hook's `updatedInput` as our tool reads it. Of two names, the one that it changed counts.
pub(super) fn take_back(tool: &str, mut input: Map<String, Value>, shown: &Value) -> String {
    if let Some(Value::Array(edits)) =
        input.get_mut("edits").filter(|it| tool == "edit" && **it != json!([]))
    {
        for (at, edit) in edits.iter_mut().enumerate() {
            if let Value::Object(fields) = edit {
                let taken = take_back(tool, std::mem::take(fields), &shown["edits"][at]);
                *edit = taken.parse().unwrap_or_default();
            }
        }
        input.retain(|name, value| !TEXTS.contains(&name.as_str()) || shown[name] != *value);
    }
    for &(theirs, spellings) in arguments_of(tool) {
        let names = spellings.iter().copied().chain([theirs]);
        let given: Vec<_> = names.filter_map(|name| Some((name, input.remove(name)?))).collect();
        if let Some((_, value)) = given.into_iter().min_by_key(|(name, it)| shown[name] == *it) {
            input.insert(spellings[0].into(), value);
        }
    }
    let timeout = input.get("timeout").and_then(Value::as_u64).filter(|_| tool == "run_command");
    let counts = |&it: &u64| shown["timeout"] != it || !input.contains_key("timeout_seconds");
    if let Some(milliseconds) = timeout.filter(counts) {
        input.insert("timeout_seconds".into(), milliseconds.div_ceil(1_000).into());
    }
    if timeout.is_some() {
        input.remove("timeout");
    }
    Value::from(input).to_string()
}
