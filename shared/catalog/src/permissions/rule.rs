//! One rule, `Tool` or `Tool(what)`, and the calls that it covers.

use std::fmt;
use std::path::{Path, PathBuf};

use coddy_config::text::{clip, one_line};
use serde::{Deserialize, Serialize};

use super::paths::PathPattern;
use super::sources::Entry;
use crate::definition::{Meaning, meaning};

const READERS: [&str; 4] = ["read", "glob", "grep", "print_tree"];
const WRITERS: [&str; 4] = ["write", "edit", "mv", "rm"];
const OPERATORS: [char; 5] = ['|', ';', '&', '<', '>'];
/// The name of an MCP tool is cut here.
const MAX_NAME_BYTES: usize = 64;

/// The strictest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Effect {
    Deny,
    /// The rule or its file was not understood, so the call asks.
    Unclear,
    Ask,
}

pub struct Rule {
    pub effect: Effect,
    pub(super) entry: Entry,
    tools: Vec<String>,
    pub(super) scope: Scope,
}

pub(super) enum Scope {
    EveryCall,
    Path(PathPattern),
    Command(String),
    /// Of an agent, a skill or a host.
    Name(String),
}

impl Rule {
    /// The rule, unless it is about no tool of ours, and what to tell the user of it.
    pub(super) fn parse(
        entry: Entry,
        roots: &[PathBuf],
        home: Option<&Path>,
    ) -> (Option<Self>, Option<String>) {
        let mut rule = Self {
            effect: Effect::Unclear,
            entry,
            tools: vec!["*".into()],
            scope: Scope::EveryCall,
        };
        if rule.entry.effect == Effect::Unclear {
            let problem = format!("Every call asks until this is mended: {rule}.");
            return (Some(rule), Some(problem));
        }
        let text = match rule.entry.text.trim() {
            "" => return (None, None),
            "NotebookEdit" => "Edit(//**/*.ipynb)".to_owned(),
            text => text.to_owned(),
        };
        let (name, rest) = text.split_at(text.find(|c| !is_in_name(c)).unwrap_or(text.len()));
        let what = rest.trim().strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let scope = match tools_named(name) {
            Meaning::NoCounterpart => return (None, None),
            Meaning::Unknown if rest.is_empty() => {
                return (None, Some(format!("No tool here has the name in {}.", rule.source())));
            }
            Meaning::Unknown => None,
            Meaning::Tools(tools) | Meaning::PartOf(tools) => {
                rule.tools = tools.iter().map(|tool| plain_name(tool)).collect();
                match what.map(str::trim) {
                    None if !rest.is_empty() => None,
                    None | Some("" | "*") => Some(Scope::EveryCall),
                    Some(what) => rule.scope_of(what, roots, home),
                }
            }
        };
        rule.widen(scope.as_ref());
        let Some(scope) = scope else {
            let problem = format!("Calls that it may be about ask until it is mended: {rule}.");
            return (Some(rule), Some(problem));
        };
        (Some(Self { effect: rule.entry.effect, scope, ..rule }), None)
    }

    fn scope_of(&self, what: &str, roots: &[PathBuf], home: Option<&Path>) -> Option<Scope> {
        let is_name = |name: &&str| !name.is_empty() && name.chars().all(is_in_name);
        match self.tools.first()?.as_str() {
            tool if READERS.contains(&tool) || WRITERS.contains(&tool) => {
                PathPattern::parse(what, self.entry.project.as_deref(), roots, home)
                    .map(Scope::Path)
            }
            "run_command" => {
                // `run_in_background:true` is about an argument of the tool.
                let program = what.trim_end_matches(":*").split(' ').next()?;
                let is_argument = program
                    .split_once(':')
                    .is_some_and(|(key, _)| !key.contains('*') && is_name(&key));
                (!is_argument).then(|| Scope::Command(plain_command(what)))
            }
            "webfetch" => {
                let host = what.to_lowercase();
                let host = Some(host.strip_prefix("domain:")?.trim()).filter(is_name)?;
                Some(Scope::Name(host.trim_end_matches('.').into()))
            }
            "spawn_agent" | "load_skill" | "run_workflow" => {
                let name = what.trim_end_matches(":*").trim_end_matches(" *");
                match &*Some(name).filter(is_name)?.to_lowercase() {
                    "general-purpose" => Some(Scope::Name("general".into())),
                    name => Some(Scope::Name(name.into())),
                }
            }
            _ => None,
        }
    }

    /// Adds the tools that would be a way round the rule.
    fn widen(&mut self, scope: Option<&Scope>) {
        let is_path = matches!(scope, Some(Scope::Path(_)));
        let more = match self.tools.first().map(String::as_str) {
            Some("read") if is_path => [&READERS[..], &WRITERS].concat(),
            Some("read") => [&READERS[..], &["mv"]].concat(),
            Some("edit") => WRITERS.into(),
            Some("write") if is_path => WRITERS.into(),
            Some("write") => vec!["mv", "rm"],
            // What is moved away is gone from its place.
            Some("rm") if is_path => vec!["mv"],
            _ => Vec::new(),
        };
        self.tools.extend(more.into_iter().map(str::to_owned));
    }

    pub(super) fn file(&self) -> &Path {
        &self.entry.file
    }

    /// `None` for a rule of the user's own.
    pub(super) fn projects_text(&self) -> Option<&str> {
        self.entry.project.is_some().then_some(&self.entry.text)
    }

    pub(super) fn covers_tool(&self, tool: &str) -> bool {
        self.tools.iter().any(|pattern| matches(pattern, tool))
    }

    pub(super) fn covers_call(&self, name: Option<&str>) -> bool {
        match (&self.scope, name) {
            (Scope::EveryCall, _) => true,
            (Scope::Name(pattern), Some(name)) => {
                matches(pattern, name.trim().trim_end_matches('.').to_lowercase().as_str())
            }
            _ => false,
        }
    }

    pub(super) fn covers_path(&self, path: &Path) -> bool {
        matches!(&self.scope, Scope::Path(pattern) if pattern.covers(path))
    }

    pub(super) fn covers_command(&self, command: &str) -> bool {
        matches!(&self.scope, Scope::Command(pattern) if matches_command(pattern, command))
    }

    pub(super) fn covers_line(&self, line: &str) -> bool {
        let Scope::Command(pattern) = &self.scope else { return false };
        let tight = |text: &str| plain_command(text).replace(' ', "");
        pattern.contains(OPERATORS)
            && matches(&format!("*{}", tight(&pattern.replace(":*", "*"))), &tight(line))
    }

    /// The rule and its file.
    pub fn source(&self) -> String {
        let Entry { text, file, project, is_removed, .. } = &self.entry;
        let key = if project.is_none() { "tools.deny of " } else { "" };
        let note =
            if *is_removed { " (removed since, which counts from the next session)" } else { "" };
        format!("the rule {} in {key}{}{note}", clip(&one_line(text), 200), file.display())
    }
}

/// Why a call is refused or asks.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.entry.effect, self.effect) {
            (Effect::Unclear, _) => {
                let (file, cause) = (self.file().display(), &self.entry.text);
                write!(f, "the rules in {file} cannot be read ({cause})")
            }
            (_, Effect::Unclear) => write!(f, "{} is not understood", self.source()),
            (_, Effect::Deny) => write!(f, "{} denies it", self.source()),
            (_, Effect::Ask) => write!(f, "{} asks first", self.source()),
        }
    }
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.*".contains(c)
}

fn tools_named(name: &str) -> Meaning {
    let lowered = name.to_ascii_lowercase();
    let tool = match lowered.strip_prefix("mcp__") {
        Some(tool) if tool.contains("__") => tool.to_owned(),
        Some(server) => format!("{server}__*"),
        None if lowered == "powershell" && !cfg!(windows) => return Meaning::NoCounterpart,
        None if lowered == "askuserquestion" => "question".into(),
        None if name.is_empty() => return Meaning::Unknown,
        None => return meaning(name),
    };
    Meaning::Tools(vec![tool])
}

/// Programs differ in what they put for the odd characters of an MCP server's name.
pub(super) fn plain_name(tool: &str) -> String {
    tool.to_ascii_lowercase().replace(['-', '.'], "_").chars().take(MAX_NAME_BYTES).collect()
}

/// `pattern` is a [`plain_command`].
pub(crate) fn matches_command(pattern: &str, command: &str) -> bool {
    let command = plain_command(command);
    // `ls:*` and `ls *` both cover a bare `ls`, and neither covers `lsof`.
    let start = pattern.strip_suffix(":*").or(pattern.strip_suffix(" *"));
    matches(pattern, &command)
        || start.is_some_and(|start| {
            matches(&format!("{} *", start.trim_end()), &format!("{command} "))
        })
}

pub(crate) fn plain_command(text: &str) -> String {
    one_line(&text.replace(['\'', '"'], ""))
}

/// `*` stands for any text.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    let find_all = |inner| {
        middle.split('*').try_fold(inner, |left: &str, piece| Some(left.split_once(piece)?.1))
    };
    inner.and_then(find_all).is_some()
}
