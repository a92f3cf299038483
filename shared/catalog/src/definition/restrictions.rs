//! Everything that says what a child may do, in any dialect, gathered into the native terms.
//!
//! What cannot be enforced as written is enforced more strictly, or is an error.

use std::collections::BTreeMap;

use coddy_config::yaml::Node;
use coddy_config::{Mode, PermissionMode};
use serde::Deserialize;

use super::frontmatter::Frontmatter;
use super::keys::is_same_word;
use super::tool_names::{self, Meaning};
use crate::diagnostic::quoted;
use crate::filter::{any_matches, matches};
use crate::toolset::restricts_nothing;
use crate::{CommandScope, Scope, Tool};

const PERMISSION_MODES: [(&str, PermissionMode); 11] = [
    ("ask", PermissionMode::Ask),
    ("default", PermissionMode::Ask),
    ("prompt", PermissionMode::Ask),
    ("manual", PermissionMode::Ask),
    ("auto", PermissionMode::Ask),
    ("plan", PermissionMode::Ask),
    // In Claude Code this refuses whatever would prompt, which is far from bypass.
    ("dont_ask", PermissionMode::Ask),
    ("accept_edits", PermissionMode::AcceptEdits),
    ("sandbox", PermissionMode::Sandbox),
    ("bypass", PermissionMode::Bypass),
    ("bypass_permissions", PermissionMode::Bypass),
];

/// Denying these leaves no way to change things, since `mv` and `rm` go with them.
const CHANGING: [&str; 3] = ["write", "edit", "run_command"];
/// The tools that `permission_mode: ask` prompts for.
const PROMPTING: [&str; 5] = ["write", "edit", "mv", "rm", "run_command"];

/// Hooks that can refuse a tool call.
const GUARD_HOOKS: [&str; 3] = ["PreToolUse", "BeforeTool", "PermissionRequest"];

/// From the widest to the strictest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Allow,
    Ask,
    Deny,
}

impl Verdict {
    fn of(word: &str) -> Option<Self> {
        match word.trim().to_ascii_lowercase().as_str() {
            "allow" | "true" | "yes" | "on" => Some(Self::Allow),
            "ask" => Some(Self::Ask),
            "deny" | "false" | "no" | "off" => Some(Self::Deny),
            _ => None,
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum WrittenMode {
    Agent,
    Plan,
    // These say where opencode offers an agent, and not what it may do.
    Subagent,
    Primary,
    All,
}

#[derive(Deserialize)]
struct ListedRule {
    action: String,
    resource: String,
    effect: String,
}

#[derive(Default)]
pub(super) struct Restrictions {
    pub mode: Option<Mode>,
    pub permission_mode: Option<PermissionMode>,
    pub allowed: Option<Vec<String>>,
    pub commands: Option<CommandScope>,
    /// The entries of the allowlist that grant nothing.
    pub dropped: Vec<String>,
    pub denied: Vec<String>,
}

impl Restrictions {
    pub fn read(keys: &mut Frontmatter, scope: Scope) -> Self {
        let mut this = Self::default();
        this.read_modes(keys);
        match keys.take("tools") {
            Some((key, Node::Map(rules))) if !rules.is_empty() => {
                keys.findings.at(&key).hint("a map only denies; the other tools are inherited");
                rules.iter().for_each(|(tool, rule)| this.read_rule(keys, &key, tool, rule));
            }
            Some((key, list)) => this.read_allowlist(keys, &key, &list, scope),
            None => {}
        }
        for (key, list) in keys.take_all("disallowed_tools") {
            this.restrict_all(keys, &key, &list, Verdict::Deny);
        }
        for (key, rules) in keys.take_all("permission") {
            this.read_permissions(keys, &key, &rules);
        }
        this.read_foreign_keys(keys);
        this
    }

    fn read_modes(&mut self, keys: &mut Frontmatter) {
        match keys.entry("mode") {
            Some((_, WrittenMode::Agent)) => self.mode = Some(Mode::Agent),
            Some((_, WrittenMode::Plan)) => self.mode = Some(Mode::Plan),
            Some((key, _)) => keys.findings.at(&key).hint("the parent's mode is inherited"),
            None => {}
        }
        let Some((key, written)) = keys.entry::<String>("permission_mode") else { return };
        let place = keys.findings.at(&key).word(&written);
        let found = PERMISSION_MODES.iter().find(|(word, _)| is_same_word(word, written.trim()));
        self.permission_mode = found.map(|(_, mode)| *mode);
        match found {
            Some(("plan", _)) => {
                self.mode = Some(Mode::Plan);
                place.hint("plan is read as mode: plan with permission_mode: ask");
            }
            Some((_, mode)) => place.respell(&mode.to_string()),
            None => place.error("expected one of ask, accept_edits, sandbox, bypass"),
        }
    }

    fn read_allowlist(&mut self, keys: &mut Frontmatter, key: &str, list: &Node, scope: Scope) {
        let allowed = self.allowed.insert(Vec::new());
        let (mut commands, mut unmet) = (Vec::new(), Vec::new());
        for entry in keys.names(key, list) {
            if let Some(pattern) = CommandScope::pattern_in(&entry) {
                add_new(&mut commands, [pattern]);
                continue;
            }
            match tool_names::meaning(&entry) {
                Meaning::Tools(tools) => {
                    keys.findings.at(key).word(&entry).respell(&tools.join(", "));
                    if scope != Scope::Builtin && tools.iter().all(|t| tool_names::is_reserved(t)) {
                        let problem = format!("this version has no tool for {}", quoted(&entry));
                        keys.findings.at(key).word(&entry).warn(problem);
                    }
                    add_new(allowed, tools);
                }
                meaning => unmet.push((entry, meaning)),
            }
        }
        for (entry, meaning) in unmet {
            let problem = match meaning {
                // Other entries grant the whole.
                Meaning::PartOf(tools) if tools.iter().all(|it| any_matches(allowed, it)) => {
                    continue;
                }
                Meaning::PartOf(tools) => {
                    format!("is a part of {} that cannot be granted alone", tools.join(", "))
                }
                Meaning::NoCounterpart => "has no counterpart here".into(),
                _ => "names no tool".into(),
            };
            let problem = format!("{} {problem}, so it grants nothing", quoted(&entry));
            keys.findings.at(key).word(&entry).warn(problem);
            self.dropped.push(entry);
        }
        let shell = Tool::RunCommand.name();
        if !commands.is_empty() && !any_matches(allowed, shell) {
            allowed.push(shell.into());
            self.commands = Some(CommandScope::new(commands));
        }
    }

    /// opencode's `tool: verdict` pairs or list of rules, or Claude Code's `verdict: [tools]`.
    fn read_permissions(&mut self, keys: &mut Frontmatter, key: &str, rules: &Node) {
        if let Node::List(rules) = rules {
            return self.read_listed_rules(keys, key, rules);
        }
        let Node::Map(rules) = rules else { return self.read_rule(keys, key, "*", rules) };
        for (name, rule) in rules {
            match Verdict::of(name) {
                Some(verdict) => self.restrict_all(keys, key, rule, verdict),
                None => self.read_rule(keys, key, name, rule),
            }
        }
    }

    /// Rules with an `action`, a `resource` and an `effect`, judged as each action's map would be.
    fn read_listed_rules(&mut self, keys: &mut Frontmatter, key: &str, rules: &[Node]) {
        let mut by_action = BTreeMap::<_, Vec<_>>::new();
        for rule in rules {
            let Ok(ListedRule { action, resource, effect }) = ListedRule::deserialize(rule.clone())
            else {
                return keys
                    .findings
                    .at(key)
                    .error("expected action, resource and effect in each rule");
            };
            by_action.entry(action).or_default().push((resource, Node::Scalar(effect)));
        }
        // Here it is opencode's scripting of tools, and not Copilot's name for the shell.
        by_action.remove("execute");
        for (action, cases) in by_action {
            self.read_rule(keys, key, &action, &Node::Map(cases));
        }
    }

    /// One verdict, or a map of patterns to verdicts of which the strictest takes the whole tool.
    fn read_rule(&mut self, keys: &mut Frontmatter, key: &str, tool: &str, rule: &Node) {
        let cases: Vec<_> = match rule {
            Node::Map(cases) => cases.iter().map(|(case, rule)| (case.as_str(), rule)).collect(),
            whole => vec![("*", whole)],
        };
        let verdicts = cases.iter().map(|(_, rule)| rule.as_str().and_then(Verdict::of));
        let Some(verdicts) = verdicts.collect::<Option<Vec<_>>>() else {
            let problem = format!("expected allow, ask or deny for {}", quoted(tool));
            return keys.findings.at(key).word(tool).error(problem);
        };
        let strictest = verdicts.iter().copied().max().unwrap_or(Verdict::Allow);
        for ((case, _), verdict) in cases.iter().zip(verdicts) {
            if strictest != Verdict::Allow && (*case != "*" || verdict != strictest) {
                keys.findings.at(key).word(case).warn(format!(
                    "the pattern {} is not enforced, so the strictest rule holds for all of {}",
                    quoted(case),
                    quoted(tool)
                ));
            }
        }
        let meaning = match tool_names::meaning(tool) {
            Meaning::Tools(tools) if tools == ["edit"] => {
                Meaning::Tools(vec!["write".into(), "edit".into()])
            }
            other => other,
        };
        self.restrict(keys, key, tool, meaning, strictest);
    }

    fn restrict_all(&mut self, keys: &mut Frontmatter, key: &str, list: &Node, verdict: Verdict) {
        for entry in keys.names(key, list) {
            let meaning = tool_names::meaning(&entry);
            if let Meaning::Tools(tools) = &meaning {
                keys.findings.at(key).word(&entry).respell(&tools.join(", "));
            }
            self.restrict(keys, key, &entry, meaning, verdict);
        }
    }

    fn restrict(
        &mut self,
        keys: &mut Frontmatter,
        key: &str,
        entry: &str,
        meaning: Meaning,
        verdict: Verdict,
    ) {
        let (place, shown) = (keys.findings.at(key).word(entry), quoted(entry));
        let tools = match meaning {
            _ if verdict == Verdict::Allow => return,
            Meaning::Tools(tools) if tools == ["*"] && verdict == Verdict::Deny => {
                place.warn("\"*\" denies every tool; to keep some, list them in tools instead");
                tools
            }
            Meaning::Tools(tools) => tools,
            Meaning::PartOf(tools) => {
                let all = tools.join(", ");
                place.warn(format!("{shown} cannot be singled out, so it stands for all of {all}"));
                tools
            }
            Meaning::NoCounterpart => {
                return place.hint(format!("{shown} has no counterpart here"));
            }
            Meaning::Unknown => return place.error(restricts_nothing(entry)),
        };
        if verdict == Verdict::Deny {
            return add_new(&mut self.denied, tools);
        }
        for pattern in tools {
            let mut silent = vec![pattern.clone()];
            if PROMPTING.iter().any(|tool| matches(&pattern, tool)) {
                self.permission_mode = Some(PermissionMode::Ask);
                let names = Tool::ALL.iter().map(|tool| tool.name());
                let names =
                    names.filter(|name| matches(&pattern, name) && !PROMPTING.contains(name));
                silent = names.map(str::to_owned).collect();
            }
            if !silent.is_empty() {
                let problem = format!("denied, for lack of a prompt: {}", silent.join(", "));
                keys.findings.at(key).word(entry).warn(problem);
                add_new(&mut self.denied, silent);
            }
        }
    }

    fn read_foreign_keys(&mut self, keys: &mut Frontmatter) {
        for (key, hooks) in keys.take_all("hooks") {
            if has_guard(&hooks) {
                keys.findings.at(&key).error(
                    "a hook that guards tools would not run; state the restriction with tools, \
                     disallowed_tools or permission_mode instead",
                );
            } else {
                keys.findings.at(&key).warn("a definition's hooks never run");
            }
        }
        // Copilot's list only narrows, whereas `spawns` would also add a generation.
        if let Some((key, list)) = keys.take("agents")
            && keys.names(&key, &list) != ["*"]
        {
            keys.findings.at(&key).warn("this list is not enforced, so spawn_agent is denied");
            add_new(&mut self.denied, [Tool::SpawnAgent.name().to_owned()]);
        }
        if let Some((key, true)) = keys.entry("readonly") {
            keys.findings.at(&key).hint(format!("this denies {}", CHANGING.join(", ")));
            add_new(&mut self.denied, CHANGING.map(str::to_owned));
        }
        if let Some((key, true)) = keys.entry("disable") {
            keys.findings.at(&key).error("the file turns itself off; remove this key to use it");
        }
    }
}

fn has_guard(hooks: &Node) -> bool {
    let is_guard = |word: &str| GUARD_HOOKS.iter().any(|guard| is_same_word(guard, word));
    match hooks {
        Node::Null => false,
        Node::Scalar(text) => is_guard(text),
        Node::List(items) => items.iter().any(has_guard),
        Node::Map(entries) => entries.iter().any(|(key, inner)| is_guard(key) || has_guard(inner)),
    }
}

fn add_new(list: &mut Vec<String>, patterns: impl IntoIterator<Item = String>) {
    for pattern in patterns {
        if !list.contains(&pattern) {
            list.push(pattern);
        }
    }
}
