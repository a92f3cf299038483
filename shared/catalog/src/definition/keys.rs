//! The keys of a frontmatter: the native ones, and those of other agents.

/// The native keys, each with what it does.
pub const KEYS: &[(&str, &str)] = &[
    ("name", "The name to spawn it by; the file's name if absent"),
    ("description", "Tells the parent's model when to use this subagent (required)"),
    ("model", "A configured model id or alias, or inherit"),
    ("fallback_models", "Models that take over when its own is overloaded, out of quota or down"),
    ("reasoning", "A reasoning level that the model offers, off or default"),
    ("mode", "agent or plan; never wider than the parent's"),
    ("permission_mode", "ask, accept_edits, sandbox or bypass; never wider than the parent's"),
    ("tools", "The tools it may use; [] is none, and the parent's if absent"),
    ("disallowed_tools", "Tools it may not use, even if tools has them"),
    ("spawns", "The subagents it may spawn; no effect in a project file"),
    ("max_turns", "A cap on model requests"),
    ("timeout_seconds", "A time limit for one run"),
    ("background", "true always runs it in the background"),
    ("isolation", "none, or worktree for a git worktree of its own"),
    ("runner", "An entry of runners in config.yaml: another agent or machine that does its work"),
    ("write_scope", "Globs outside which its file tools, and its descendants', may not write"),
    ("token_budget", "A limit on the tokens of a run and its descendants"),
    ("cost_budget", "The same in US dollars"),
    ("hidden", "true keeps it out of the model's catalog"),
];

/// Other agents' names for a native key.
const SYNONYMS: &[(&str, &str)] = &[
    ("effort", "reasoning"),
    ("reasoning_effort", "reasoning"),
    ("model_reasoning_effort", "reasoning"),
    ("allowed_tools", "tools"),
    ("exclude_tools", "disallowed_tools"),
    ("steps", "max_turns"),
    ("max_steps", "max_turns"),
    ("permissions", "permission"),
    ("disabled", "disable"),
];

const FOREIGN_RESTRICTIONS: &[&str] = &[
    "permission",
    "hooks",
    "agents",
    "timeout_mins",
    "readonly",
    "disable",
    "disable_model_invocation",
];

/// Keys that bound nothing, so that a child can do without them.
const HARMLESS: &[&str] =
    &["name", "description", "model", "fallback_models", "reasoning", "background"];

/// Labels and tuning, whose loss is not worth a warning.
const COSMETIC: &str = "\
    color temperature top_p kind version category author id type tags target argument_hint \
                        user_invocable user_invokable license metadata nickname_candidates \
                        model_verbosity model_reasoning_summary personality";

/// The name under which `written` is read, if it is.
pub(super) fn meaning(written: &str) -> Option<&'static str> {
    let own = KEYS.iter().map(|(key, _)| key).chain(FOREIGN_RESTRICTIONS).map(|key| (*key, *key));
    let mut all = own.chain(SYNONYMS.iter().copied());
    all.find(|(spelling, _)| is_same_word(spelling, written)).map(|(_, key)| key)
}

pub(super) fn is_native(key: &str) -> bool {
    KEYS.iter().any(|(native, _)| *native == key)
}

pub(super) fn is_cosmetic(written: &str) -> bool {
    COSMETIC.split(' ').any(|key| is_same_word(key, written))
}

/// Whether `written` bounds a child, or looks as if it were meant to, like `blockedTools`.
pub(super) fn restricts(written: &str) -> bool {
    if let Some(key) = meaning(written) {
        return !HARMLESS.contains(&key);
    }
    let word = written.to_ascii_lowercase();
    let has = |parts: &[&str]| parts.iter().any(|part| word.contains(part));
    let limits = ["allow", "dis", "deny", "denied", "block", "forbid", "exclu", "restrict"];
    let is_limit = has(&["permission", "sandbox", "denylist", "disallow"])
        || ["tool", "deny"].contains(&word.as_str())
        || (has(&["tool"]) && has(&limits));
    is_limit && !word.contains(' ')
}

/// `max_turns`, `maxTurns` and `Max-Turns` are one word.
pub(super) fn is_same_word(one: &str, other: &str) -> bool {
    fn letters(word: &str) -> impl Iterator<Item = u8> {
        word.bytes().filter(|c| !matches!(c, b'_' | b'-' | b' ')).map(|c| c.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}
