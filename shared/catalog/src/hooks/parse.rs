//! From the JSON of a hooks file to its hooks. A bad entry is named, and costs only itself.

use std::time::Duration;

use coddy_config::text::{clip, one_line, without_bom};
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

const MAX_HOOKS: usize = 200;
const DEFAULT_SECONDS: f64 = 60.0;
const MAX_SECONDS: f64 = 3_600.0;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub enum HookEvent {
    #[default]
    SessionStart,
    UserPromptSubmit,
    PreToolUse,
    PostToolUse,
    PostToolUseFailure,
    Stop,
    PreCompact,
    PostCompact,
    SubagentStart,
    SubagentStop,
    Notification,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Hook {
    #[serde(skip_deserializing)]
    pub event: HookEvent,
    #[serde(skip_deserializing)]
    pub matcher: String,
    pub command: String,
    /// With these, `command` is a program and no shell is used.
    pub args: Option<Vec<String>>,
    timeout: Option<f64>,
    #[serde(rename = "async")]
    pub is_async: bool,
    #[serde(alias = "fail_closed")]
    pub fail_closed: bool,
    /// Claude Code's way to say `failClosed`.
    #[serde(skip_serializing)]
    on_failure: Option<String>,
    /// Never evaluated, so the hook also sees calls that it was not written for.
    #[serde(rename = "if", skip_serializing)]
    pub condition: Option<String>,
    #[serde(skip_serializing)]
    command_windows: Option<String>,
    /// For a matcher that is more than a list of names.
    #[serde(skip)]
    pattern: Option<Regex>,
}

#[derive(Deserialize)]
struct Document {
    hooks: Option<Map<String, Value>>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Deserialize)]
struct Group {
    matcher: Option<String>,
    hooks: Vec<Value>,
}

impl HookEvent {
    fn named(name: &str) -> Option<Self> {
        use HookEvent::*;
        let of_turns = [SessionStart, UserPromptSubmit, Stop, PreCompact, PostCompact];
        let of_calls = [PreToolUse, PostToolUse, PostToolUseFailure, Notification];
        let mut all = of_turns.into_iter().chain(of_calls).chain([SubagentStart, SubagentStop]);
        all.find(|event| event.name().eq_ignore_ascii_case(name))
    }

    pub fn name(self) -> String {
        format!("{self:?}")
    }
}

impl Hook {
    pub fn matches(&self, subject: &str) -> bool {
        match &self.pattern {
            Some(pattern) => pattern.is_match(subject),
            None if matches!(&*self.matcher, "" | "*") => true,
            None => self.matcher.split(['|', ',']).any(|name| name.trim() == subject),
        }
    }

    pub fn time_limit(&self) -> Duration {
        let seconds = self.timeout.filter(|&seconds| seconds > 0.0).unwrap_or(DEFAULT_SECONDS);
        Duration::from_secs_f64(seconds.min(MAX_SECONDS))
    }

    /// `text` with `dir` in place of the variables that name the workspace.
    pub fn with_project_dir(text: &str, dir: &str) -> String {
        ["CLAUDE_PROJECT_DIR", "CODDY_PROJECT_DIR"].iter().fold(text.into(), |text, name| {
            text.replace(&format!("${{{name}}}"), dir).replace(&format!("${name}"), dir)
        })
    }

    fn new(event: HookEvent, matcher: &str, handler: &Value) -> Result<Self, String> {
        if let Some(kind) = handler.get("type").filter(|&kind| kind != "command") {
            return Err(format!("its type is {kind}, and only \"command\" is supported"));
        }
        let mut hook = Self::deserialize(handler).map_err(|error| error.to_string())?;
        if let Some(command) = hook.command_windows.take().filter(|_| cfg!(windows)) {
            hook.command = command;
        }
        hook.fail_closed |= hook.on_failure.as_deref() == Some("block") && event != HookEvent::Stop;
        if hook.command.trim().is_empty() {
            return Err("it has no command".into());
        }
        let is_list = matcher.chars().all(|c| c.is_alphanumeric() || "_-|, ".contains(c));
        let pattern = (!is_list && matcher != "*").then(|| Regex::new(matcher)).transpose();
        let pattern = pattern.map_err(|error| format!("its matcher is not valid: {error}"))?;
        Ok(Self { event, matcher: matcher.to_owned(), pattern, ..hook })
    }
}

pub(super) fn hooks(bytes: &[u8], problems: &mut Vec<String>) -> Result<Vec<Hook>, String> {
    let text = without_bom(str::from_utf8(bytes).map_err(|error| error.to_string())?);
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let document: Document = serde_json::from_str(text).map_err(|error| error.to_string())?;
    if let Some(name) = document.rest.keys().find(|key| HookEvent::named(key).is_some()) {
        problems.push(format!("its {name} hooks do not run: move them under the key \"hooks\""));
    }
    let mut hooks = Vec::new();
    for (name, groups) in document.hooks.unwrap_or_default() {
        for hook in of_event(&name, &groups) {
            if hooks.len() + problems.len() >= MAX_HOOKS {
                return Err(format!("it has more than {MAX_HOOKS} hooks"));
            }
            match hook {
                Ok(hook) => hooks.push(hook),
                Err(cause) => {
                    let problem = one_line(&format!("a {name} hook does not run: {cause}"));
                    problems.push(clip(&problem, 300).into());
                }
            }
        }
    }
    Ok(hooks)
}

fn of_event(name: &str, groups: &Value) -> Vec<Result<Hook, String>> {
    let Some(event) = HookEvent::named(name) else {
        return vec![Err("coddy has no such event".into())];
    };
    let Some(groups) = groups.as_array() else {
        return vec![Err("the event must hold a list".into())];
    };
    let of_group = |group: &Value| match Group::deserialize(group) {
        Ok(Group { matcher, hooks }) => {
            let matcher = matcher.as_deref().unwrap_or_default().trim();
            hooks.iter().take(MAX_HOOKS + 1).map(|it| Hook::new(event, matcher, it)).collect()
        }
        Err(error) => vec![Err(error.to_string())],
    };
    groups.iter().flat_map(of_group).take(MAX_HOOKS + 1).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_matcher_is_everything_or_whole_names_or_an_unanchored_pattern() {
        let handler = serde_json::json!({"command": "x"});
        for (matcher, expected) in
            [("", true), ("*", true), ("a, Bash|b", true), ("Bas", false), ("as.", true)]
        {
            let hook = Hook::new(HookEvent::PreToolUse, matcher, &handler).unwrap();
            assert_eq!(hook.matches("Bash"), expected, "{matcher}");
        }
    }

    #[test]
    fn a_bad_entry_is_named_and_the_rest_load() {
        let text = "\u{feff}{\"hooks\": {\"Later\": [], \"stop\": [{}, {\"hooks\": [{\"type\": \
                    \"http\"}, {\"command\": \"ok\"}]}]}, \"PreToolUse\": []}\r\n";
        let mut problems = Vec::new();
        let hooks = hooks(text.as_bytes(), &mut problems).unwrap();
        assert_eq!(hooks.iter().map(|hook| &*hook.command).collect::<Vec<_>>(), ["ok"]);
        let expected = [
            "its PreToolUse hooks do not run: move them under the key \"hooks\"",
            "a Later hook does not run: coddy has no such event",
            "a stop hook does not run: missing field `hooks`",
            "a stop hook does not run: its type is \"http\", and only \"command\" is supported",
        ];
        assert_eq!(problems, expected);
    }

    #[test]
    fn a_timeout_has_a_default_and_a_ceiling() {
        let seconds = |timeout| Hook { timeout, ..Hook::default() }.time_limit().as_secs();
        assert_eq!([None, Some(5.0), Some(1e30)].map(seconds), [60, 5, 3_600]);
    }
}
