//! What a tool's name means, in the dialects of Claude Code, Copilot, opencode and Gemini CLI.

use crate::Tool;
use crate::filter::{is_mcp_name, matches};

/// Names that belong to the native dialect, whether or not [`Tool`] has them.
const RESERVED_NAMES: &str = "\
    apply_patch background_list background_output background_reap background_stop background_wait \
     coddy_docs_read coddy_docs_search coddy_todo_item_add coddy_todo_item_move \
     coddy_todo_item_remove coddy_todo_item_update coddy_todo_plan_archive coddy_todo_plan_read \
     coddy_todo_plan_replace compact_context config_changes config_commit config_get \
     config_revert config_rollback config_set http_request keep_result load_skill mkdir \
     plan_exit plan_list plan_read plan_write question rmdir session_describe share_file \
     ssh_run_command switch_model touch worktree_exit worktree_list worktree_open";
const RESERVED_FAMILY: &str = "coddy_scheduler_*";

/// Native tools, and their foreign names in lower case.
const SAME: &[(&[&str], &[&str])] = &[
    (&["read"], &["read/readfile", "readfile", "read_file", "read_many_files"]),
    (&["glob"], &["search/filesearch", "filesearch"]),
    (&["grep"], &["search/textsearch", "textsearch", "grep_search", "search_file_content"]),
    (&["print_tree"], &["ls", "list", "search/listdirectory", "listdirectory", "list_directory"]),
    (&["read", "glob", "grep", "print_tree"], &["search", "codebase", "search/codebase"]),
    (&["write"], &["write_file", "createfile", "edit/createfile"]),
    (&["edit"], &["multiedit", "replace"]),
    (&["mv"], &["move_file", "move_path"]),
    (&["rm"], &["delete", "delete_file", "delete_path"]),
    (&["write", "edit"], &["editfiles", "edit/editfiles", "patch"]),
    (&["run_command"], &["bash", "execute", "shell", "runcommands", "terminalcommand"]),
    (&["run_command"], &["runinterminal", "execute/runinterminal", "run_shell_command"]),
    (&["background_output"], &["bashoutput", "taskoutput", "execute/getterminaloutput"]),
    (&["background_stop"], &["killshell", "killbash", "taskstop"]),
    (&["webfetch"], &["fetch", "web/fetch", "web_fetch"]),
    (&["websearch"], &["google_web_search", "web_search"]),
    (&["webfetch", "websearch"], &["web"]),
    (&["load_skill"], &["skill", "activate_skill"]),
    (&["run_workflow"], &["workflow"]),
    (&["send_message"], &["sendmessage"]),
    (&["spawn_agent"], &["task", "agent", "subagent", "runsubagent", "agent/runsubagent"]),
];

/// Patterns of foreign tools that do only a part of what the native ones do.
const NARROWER: &[(&[&str], &[&str])] = &[
    (&["read"], &["notebookread", "read/*"]),
    (&["read", "glob", "grep", "print_tree"], &["search/*"]),
    (&["write"], &["createdirectory", "edit/createdirectory"]),
    (&["write", "edit"], &["notebookedit", "new", "edit/*"]),
    (&["run_command"], &["runtests", "runtasks", "runnotebooks", "execute/*", "runcommands/*"]),
    (&["webfetch"], &["web/*"]),
];

/// Foreign tools that nothing here stands for, under whatever group Copilot lists them.
const WITHOUT_COUNTERPART: &str = "\
    todowrite todoread todo todos write_todos askuserquestion ask_user question \
     tasklist taskget taskcreate taskupdate teamcreate teamdelete enterplanmode exitplanmode \
     slashcommand toolsearch problems usages changes githubrepo extensions vscodeapi \
     opensimplebrowser findtestfiles searchresults terminallastcommand terminalselection \
     testfailure lsp codesearch save_memory doom_loop view_image";

pub(crate) enum Meaning {
    /// Exactly these native patterns.
    Tools(Vec<String>),
    /// Some uses of these, which cannot be told from their other uses.
    PartOf(Vec<String>),
    NoCounterpart,
    Unknown,
}

pub(crate) fn meaning(entry: &str) -> Meaning {
    let Some((tool, scope)) = entry.split_once('(') else { return unscoped(entry) };
    // Whatever follows an unclosed or early parenthesis may be further entries.
    let mut depth = 1;
    let closing = scope.find(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    });
    match unscoped(tool.trim_end()) {
        _ if closing.is_none_or(|at| at + 1 != scope.len()) => Meaning::Unknown,
        Meaning::Tools(tools) if scope != "*)" => Meaning::PartOf(tools),
        other => other,
    }
}

pub(super) fn is_known(entry: &str) -> bool {
    !matches!(meaning(entry), Meaning::Unknown)
}

/// A native name that no tool of this program has.
pub(super) fn is_reserved(name: &str) -> bool {
    Tool::named(name).is_none() && !name.ends_with('*') && !is_mcp_name(name)
}

fn unscoped(entry: &str) -> Meaning {
    let stem = entry.strip_suffix('*').unwrap_or(entry);
    if !stem.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c)) {
        return Meaning::Unknown;
    }
    built_in(&entry.to_ascii_lowercase())
        .or_else(|| mcp_pattern(entry).map(|pattern| Meaning::Tools(vec![pattern])))
        .unwrap_or(Meaning::Unknown)
}

fn built_in(lowered: &str) -> Option<Meaning> {
    let owned = |tools: &[&str]| tools.iter().map(ToString::to_string).collect();
    // Copilot's `search/*` is its group `search`.
    let name = lowered.strip_suffix("/*").unwrap_or(lowered);
    if Tool::ALL.iter().any(|tool| matches(name, tool.name())) {
        return Some(Meaning::Tools(owned(&[name])));
    }
    if let Some((tools, _)) = SAME.iter().find(|(_, names)| names.contains(&name)) {
        return Some(Meaning::Tools(owned(tools)));
    }
    let narrower = NARROWER.iter().find(|(_, all)| all.iter().any(|each| matches(each, name)));
    let (group, member) = name.split_once('/').unwrap_or((name, name));
    let bare = if narrower.is_some() { member } else { name };
    if group == "vscode" || WITHOUT_COUNTERPART.split(' ').any(|each| each == bare) {
        return Some(Meaning::NoCounterpart);
    }
    if RESERVED_NAMES.split(' ').any(|each| matches(name, each)) || matches(RESERVED_FAMILY, name) {
        return Some(Meaning::Tools(owned(&[name])));
    }
    narrower.map(|(tools, _)| Meaning::PartOf(owned(tools)))
}

/// The native spelling of an MCP tool or server, whose letter case matters.
fn mcp_pattern(entry: &str) -> Option<String> {
    let is_server = |name: &str| {
        !name.is_empty() && !name.contains(['*', '/']) && built_in(&name.to_lowercase()).is_none()
    };
    if let Some((server, tool)) = entry.split_once('/') {
        let is_pair = is_server(server) && !tool.is_empty() && !tool.contains('/');
        return is_pair.then(|| format!("{server}__{tool}"));
    }
    if entry.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("mcp_")) {
        let (server, tool) = match entry[4..].strip_prefix('_') {
            Some(rest) => rest.split_once("__").unwrap_or((rest, "*")),
            // In Gemini CLI's `mcp_server_tool` only a whole server shows where its name ends.
            None if !is_mcp_name(entry) => (entry[4..].strip_suffix("_*")?, "*"),
            None => return Some(entry.to_owned()),
        };
        let is_pair = !server.is_empty() && !server.contains('*') && !tool.is_empty();
        return is_pair.then(|| format!("{server}__{tool}"));
    }
    // `github*` can be the start of a server's name, but `bash*` and `Notebook*` are not.
    let is_prefix =
        entry.strip_suffix('*').is_some_and(is_server) && !entry.contains(char::is_uppercase);
    (is_mcp_name(entry) || is_prefix).then(|| entry.to_owned())
}
