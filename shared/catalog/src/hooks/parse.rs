//! From the JSON of a hooks file to its hooks. A bad entry is named, and costs only itself.
//! If it was a guard, a stand-in takes its place, so that what it guarded does not pass unseen.

use std::time::Duration;

use coddy_config::text::{clip, one_line};
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::json::{lenient_json, repeated_keys, spell_out};

const MAX_HOOKS: usize = 200;
const DEFAULT_SECONDS: f64 = 60.0;
const MAX_SECONDS: f64 = 3_600.0;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, strum::EnumString)]
#[strum(ascii_case_insensitive)]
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

/// Stands in for a guard that cannot run.
#[derive(Debug)]
pub struct LostGuard {
    /// Has only the guard's event and matcher.
    pub hook: Hook,
    pub cause: String,
    /// It was understood, and is of a type that coddy lacks.
    pub(super) is_foreign: bool,
}

#[derive(Default)]
pub(super) struct Parsed {
    pub hooks: Vec<Hook>,
    pub lost: Vec<LostGuard>,
    pub problems: Vec<String>,
}

impl HookEvent {
    fn named(name: &str) -> Option<Self> {
        name.replace(['_', '-', ' '], "").parse().ok()
    }

    /// Whether its hooks can keep something from happening.
    pub fn guards(self) -> bool {
        matches!(self, Self::UserPromptSubmit | Self::PreToolUse | Self::SubagentStart)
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
        if let Some(kind) = foreign_type(handler) {
            return Err(format!("its type is {kind:?}, and only \"command\" is supported"));
        }
        let mut hook = Self::deserialize(as_meant(handler)).map_err(|error| error.to_string())?;
        if let Some(command) = hook.command_windows.take().filter(|_| cfg!(windows)) {
            hook.command = command;
        }
        hook.fail_closed |= hook.on_failure.as_deref() == Some("block") && event != HookEvent::Stop;
        if hook.command.trim().is_empty() {
            return Err("it has no command".into());
        }
        hook.matching(event, matcher)
    }

    fn matching(self, event: HookEvent, matcher: &str) -> Result<Self, String> {
        let is_list = matcher.chars().all(|c| c.is_alphanumeric() || "_-|, ".contains(c));
        let pattern = (!is_list && matcher != "*").then(|| Regex::new(matcher)).transpose();
        let pattern = pattern.map_err(|error| format!("its matcher is not valid: {error}"))?;
        Ok(Self { event, matcher: matcher.to_owned(), pattern, ..self })
    }
}

impl LostGuard {
    /// With a matcher that cannot be read either, it stands in for every call.
    pub(super) fn new(event: HookEvent, matcher: &str, cause: &str) -> Self {
        let hook = Hook::default().matching(event, matcher);
        let hook = hook.unwrap_or(Hook { event, ..Hook::default() });
        Self { hook, cause: clip(&one_line(cause), 300).into(), is_foreign: false }
    }
}

impl Parsed {
    pub fn of(bytes: &[u8]) -> Result<Self, String> {
        let mut document: Map<String, Value> = lenient_json(bytes)?;
        let mut parsed = Self::default();
        let repeated = repeated_keys(bytes);
        if repeated.contains("hooks") {
            return Err("it has the key \"hooks\" twice in one object; join them".into());
        }
        for name in repeated.iter().filter(|name| HookEvent::named(name).is_some()) {
            parsed.skip(name, "", &Value::Null, "the event is listed twice; join the lists");
        }
        let events = document.shift_remove("hooks").unwrap_or_default();
        for (name, value) in &document {
            if HookEvent::named(name).is_some() {
                parsed.skip(name, "", value, "move it under the key \"hooks\"");
            } else if value.get("PreToolUse").is_some() && name.to_lowercase().starts_with("hook") {
                parsed.skip("PreToolUse", "", value, "move it under the key \"hooks\"");
            }
        }
        if !events.is_object() && !items(&events).is_empty() {
            return Err("\"hooks\" must be an object with a key for each event".into());
        }
        for (name, groups) in events.as_object().into_iter().flatten() {
            for group in items(groups) {
                // A hook may stand where its group should.
                for handler in items(group.get("hooks").unwrap_or(group)) {
                    if parsed.hooks.len() + parsed.problems.len() >= MAX_HOOKS {
                        return Err(format!("it has more than {MAX_HOOKS} hooks"));
                    }
                    parsed.add(name, &group["matcher"], handler);
                }
            }
        }
        Ok(parsed)
    }

    fn add(&mut self, name: &str, matcher: &Value, handler: &Value) {
        let Some(event) = HookEvent::named(name) else {
            return self.skip(name, "", handler, "coddy has no such event");
        };
        let names: Option<Vec<_>> = items(matcher).iter().map(Value::as_str).collect();
        let Some(matcher) = names.map(|names| names.join("|")) else {
            return self.skip(name, "", handler, "its matcher must be text");
        };
        match Hook::new(event, matcher.trim(), handler) {
            Ok(hook) => self.hooks.push(hook),
            Err(cause) => self.skip(name, matcher.trim(), handler, &cause),
        }
    }

    fn skip(&mut self, name: &str, matcher: &str, handler: &Value, cause: &str) {
        let problem = one_line(&format!("a {name} hook does not run: {cause}"));
        self.problems.push(clip(&problem, 300).into());
        // Such as `PreTool`, or another program's `BeforeTool`.
        let lower = name.to_lowercase();
        let is_near = lower.starts_with("pret") || lower.starts_with("beforet");
        let event = HookEvent::named(name).or(is_near.then_some(HookEvent::PreToolUse));
        if let Some(event) = event.filter(|event| event.guards() && handler["async"] != true) {
            let is_foreign = foreign_type(handler).is_some();
            self.lost.push(LostGuard { is_foreign, ..LostGuard::new(event, matcher, &problem) });
        }
    }
}

/// One value counts as a list of one.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

fn foreign_type(handler: &Value) -> Option<&str> {
    handler["type"].as_str().filter(|kind| !kind.eq_ignore_ascii_case("command"))
}

/// Takes the quotes off numbers and flags, and puts them on arguments.
fn as_meant(handler: &Value) -> Value {
    let mut fields = handler.as_object().cloned().unwrap_or_default();
    fields.retain(|_, value| !value.is_null());
    for (key, value) in &mut fields {
        match (key.as_str(), &mut *value) {
            ("timeout" | "async" | "failClosed" | "fail_closed", Value::String(text)) => {
                if let Ok(bare) = text.trim().to_lowercase().trim_end_matches('s').parse() {
                    *value = bare;
                }
            }
            ("args", Value::Array(args)) => args.iter_mut().for_each(spell_out),
            _ => {}
        }
    }
    fields.into()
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
        let text = "\u{feff}{\"hooks\": {\"Later\": [{}], \"stop\": [{}, {\"hooks\": [{\"type\": \
                    \"http\"}, {\"command\": \"ok\"}]}]}, \"PreToolUse\": []}\r\n";
        let Parsed { hooks, problems, .. } = Parsed::of(text.as_bytes()).unwrap();
        assert_eq!(hooks.iter().map(|hook| &*hook.command).collect::<Vec<_>>(), ["ok"]);
        let expected = [
            "a PreToolUse hook does not run: move it under the key \"hooks\"",
            "a Later hook does not run: coddy has no such event",
            "a stop hook does not run: it has no command",
            "a stop hook does not run: its type is \"http\", and only \"command\" is supported",
        ];
        assert_eq!(problems, expected);
    }

    #[test]
    fn a_guard_is_read_as_it_is_meant_or_gets_a_stand_in() {
        for (events, hooks, lost) in [
            (r#""pre_tool_use": {"matcher": ["a", "b"], "command": "x", "timeout": "9s"}"#, 1, 0),
            (r#""PreToolUse": [{"hooks": {"command": "x", "args": [1], "async": "False"}}]"#, 1, 0),
            (r#""PreToolUse": [{"matcher": "(", "hooks": [{"command": "x"}]}]"#, 0, 1),
            (r#""PreToolUse": [{"matcher": 1, "hooks": [{"command": "x"}]}]"#, 0, 1),
            (r#""PreToolUse": [{"command": "x"}], "PreToolUse": [{"command": "y"}]"#, 1, 1),
            (r#""PreToolUs": [{"hooks": [{"command": "x"}]}]"#, 0, 1),
            (r#""PreToolUse": [{"hooks": [{"async": true}]}], "Stop": [7]"#, 0, 0),
        ] {
            let parsed = Parsed::of(format!("{{\"hooks\": {{{events}}}}}").as_bytes()).unwrap();
            assert_eq!((parsed.hooks.len(), parsed.lost.len()), (hooks, lost), "{events}");
        }
    }

    #[test]
    fn a_timeout_has_a_default_and_a_ceiling() {
        let seconds = |timeout| Hook { timeout, ..Hook::default() }.time_limit().as_secs();
        assert_eq!([None, Some(5.0), Some(1e30)].map(seconds), [60, 5, 3_600]);
    }
}
