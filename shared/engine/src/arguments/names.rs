//! The names that a built-in tool takes beside those of its schema, which every request pays for.

use coddy_catalog::Tool;

/// Our name for an argument, and what other agents call the very same thing. A name whose meaning
/// differs among them has no place here: `timeout` is seconds to some and milliseconds to others.
type Spellings = (&'static str, &'static [&'static str]);

const FILE: Spellings =
    ("path", &["file_path", "file", "filename", "target_file", "absolute_path"]);
const FOLDER: Spellings = ("path", &["file_path", "directory", "dir_path", "target_directory"]);
const BACKGROUND: Spellings = ("background", &["run_in_background", "is_background"]);
const TASK: Spellings = ("task_id", &["id"]);
const KEEP: Spellings = ("keep", &[]);

/// Words about a call, which ask for nothing.
const ANNOTATIONS: &[&str] =
    &["description", "explanation", "justification", "reason", "permission_rationale"];

/// It also lists the arguments that work although the schema leaves them out.
fn spellings(tool: Tool, within: &str) -> &'static [Spellings] {
    match tool {
        Tool::Question if within == "questions" => {
            &[("multiple", &["multi_select"]), ("custom", &[])]
        }
        Tool::Read => &[FILE, KEEP, ("recursive", &[]), ("show_hidden", &[])],
        Tool::Write => &[FILE, ("content", &["contents", "file_text"])],
        Tool::Edit => &[
            FILE,
            ("oldString", &["old_str", "old_text"]),
            ("newString", &["new_str", "new_text"]),
        ],
        Tool::Glob => &[FOLDER, ("pattern", &["glob_pattern"])],
        Tool::PrintTree => &[FOLDER, ("depth", &["max_depth"])],
        Tool::Grep => &[
            FOLDER,
            KEEP,
            ("pattern", &["regex"]),
            ("glob", &["include", "include_pattern"]),
            ("max_results", &["head_limit", "limit"]),
        ],
        Tool::KeepResult => &[("offset", &[]), ("limit", &[])],
        Tool::RunCommand => &[
            BACKGROUND,
            ("command", &["cmd"]),
            ("cwd", &["workdir", "working_dir", "working_directory", "directory", "dir_path"]),
        ],
        Tool::SpawnAgent => &[
            BACKGROUND,
            ("agent", &["subagent_type", "agent_type"]),
            ("reasoning", &["reasoning_effort"]),
            ("message", &[]),
            ("name", &[]),
            ("thinking", &[]),
            ("wait", &[]),
        ],
        Tool::BackgroundOutput => &[TASK],
        Tool::BackgroundWait | Tool::BackgroundStop => &[TASK, ("tail_lines", &[])],
        Tool::InspectAgent | Tool::SendMessage | Tool::StopAgent => {
            &[("id", &["agent_id", "session_id", "task_id"])]
        }
        Tool::WebFetch => &[("max_chars", &["max_length"])],
        Tool::WebSearch => &[("max_results", &["num_results"])],
        Tool::LoadSkill => &[("name", &["skill"])],
        Tool::DocsSearch => &[("limit", &[])],
        Tool::TodoAdd => &[("status", &[]), ("after_index", &[])],
        _ => &[],
    }
}

/// What one object of a call may hold.
pub(super) struct Names<'a> {
    tool: Tool,
    pub advertised: Vec<&'a str>,
    others: &'static [Spellings],
}

impl<'a> Names<'a> {
    pub fn of(tool: Tool, within: &str, advertised: Vec<&'a str>) -> Self {
        Self { tool, advertised, others: spellings(tool, within) }
    }

    pub fn ours(&self, name: &str) -> Option<&'a str> {
        let is_it = |known: &&str| letters(known).eq(letters(name));
        let other = || {
            let mut others = self.others.iter();
            others.find(|(ours, theirs)| is_it(ours) || theirs.iter().any(is_it)).map(|it| it.0)
        };
        self.advertised.iter().copied().find(is_it).or_else(other)
    }

    pub fn is_annotation(&self, name: &str) -> bool {
        ANNOTATIONS.contains(&name)
            || matches!(
                (self.tool, name),
                (Tool::WebFetch, "prompt") | (Tool::DocsSearch | Tool::DocsRead, "lang")
            )
    }
}

/// So that `filePath`, `file_path` and `File-Path` are one name.
fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| !matches!(c, '_' | '-')).map(|c| c.to_ascii_lowercase())
}
