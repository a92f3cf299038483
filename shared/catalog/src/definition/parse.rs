//! From the bytes of a file to a [`Definition`].
//!
//! A restriction that cannot be understood never widens a child: it is an error here.

use std::path::PathBuf;

use coddy_config::text::{self, hex};
use coddy_config::yaml::Node;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::frontmatter::Frontmatter;
use super::restrictions::Restrictions;
use super::{Definition, Layout, MAX_FILE_BYTES, Scope, codex};
use crate::diagnostic::{Findings, Severity, quoted};

/// The name of an unapproved file reaches the model, so it has no room for instructions.
const MAX_NAME_CHARS: usize = 80;
pub(crate) const MAX_DESCRIPTION_CHARS: usize = 200;
const MAX_ROLE_BYTES: usize = 64 << 10;
const ROLE_CUT_MARKER: &str = "\n\n[The role was truncated at 64 KiB.]";

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Isolation {
    None,
    Worktree,
}

/// What came of a file. It has a definition exactly if no finding is an error.
pub(crate) struct Reading {
    pub definition: Option<Definition>,
    pub findings: Findings,
}

impl Reading {
    pub fn failed(cause: impl Into<String>) -> Self {
        Self { definition: None, findings: Findings::of_error(cause.into()) }
    }

    /// The error is the cause for which the file is skipped.
    pub fn into_result(self) -> Result<Definition, String> {
        let errors = self.findings.messages(Severity::Error);
        self.definition.ok_or_else(|| errors.collect::<Vec<_>>().join("; "))
    }
}

impl Definition {
    pub(crate) fn read(bytes: &[u8], stem: &str, scope: Scope, path: Option<PathBuf>) -> Reading {
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Reading::failed(format!("it is larger than {} KiB", MAX_FILE_BYTES >> 10));
        }
        let Ok(file) = str::from_utf8(bytes) else {
            return Reading::failed("it is not UTF-8 text; save it as UTF-8");
        };
        let is_toml = path.as_deref().is_some_and(codex::is_toml);
        let (keys, body) = &mut match if is_toml { codex::read(file) } else { markdown(file) } {
            Ok(parts) => parts,
            Err(findings) => return Reading { definition: None, findings },
        };
        let restrictions = Restrictions::read(keys, scope);
        let mut definition = Self {
            name: name(keys, stem),
            description: description(keys),
            scope,
            path,
            digest: hex(&Sha256::digest(bytes)),
            source: file.to_owned(),
            model: model(keys),
            fallback_models: fallback_models(keys),
            reasoning: keys.value("reasoning").map(|it: String| text::one_line(&it).to_lowercase()),
            mode: restrictions.mode,
            permission_mode: restrictions.permission_mode,
            tools: restrictions.allowed,
            commands: restrictions.commands,
            dropped_tools: restrictions.dropped,
            disallowed_tools: restrictions.denied,
            spawns: spawns(keys, scope),
            max_turns: keys.value("max_turns").filter(|turns| *turns > 0),
            timeout_seconds: timeout_seconds(keys),
            background: keys.value("background").unwrap_or(false),
            isolated: keys.value("isolation") == Some(Isolation::Worktree),
            runner: runner(keys),
            write_scope: write_scope(keys),
            token_budget: keys.value("token_budget").filter(|tokens| *tokens > 0),
            cost_budget: keys.value("cost_budget").filter(|dollars: &f64| *dollars > 0.0),
            hidden: hidden(keys),
            role: role(body, &mut keys.findings),
            warnings: Vec::new(),
        };
        let findings = keys.finish();
        definition.warnings.extend(findings.messages(Severity::Warning));
        Reading { definition: (!findings.has_error()).then_some(definition), findings }
    }
}

/// The keys, and the role.
fn markdown(file: &str) -> Result<(Frontmatter, String), Findings> {
    let layout = Layout::of(file).map_err(|cause| Findings::of_error(cause.into()))?;
    Ok((Frontmatter::read(&layout)?, layout.body.into()))
}

pub fn is_valid_name(name: &str) -> bool {
    name.len() <= MAX_NAME_CHARS
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(is_allowed)
}

fn is_allowed(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-".contains(c)
}

/// A display name gives way to the file's name. Stripped instead, "C# Pro" and "C++ Pro" collide.
fn name(keys: &mut Frontmatter, stem: &str) -> String {
    let written = keys.entry::<String>("name");
    if let Some((key, written)) = written.as_ref().filter(|(_, name)| is_valid_name(name.trim())) {
        let name = written.trim().to_ascii_lowercase();
        keys.findings.at(key).word(written.trim()).respell(&name);
        return name;
    }
    let name = name_from_stem(stem);
    if !is_valid_name(&name) {
        keys.findings.at("name").error(format!(
            "set a name of at most {MAX_NAME_CHARS} letters, digits, `_` and `-` that starts with \
             a letter or a digit"
        ));
    } else if let Some((key, written)) = written {
        let problem = format!("{} is not a valid name, so it is called {name}", quoted(&written));
        keys.findings.at(&key).word(&written).hint(problem);
    }
    name
}

pub(crate) fn name_from_stem(stem: &str) -> String {
    let stem = stem.to_ascii_lowercase();
    let name = stem.strip_suffix(".agent").unwrap_or(&stem).replace(|c| !is_allowed(c), "-");
    name.trim_start_matches(['-', '_']).to_owned()
}

fn description(keys: &mut Frontmatter) -> String {
    let written: String = keys.value("description").unwrap_or_default();
    if written.is_empty() {
        keys.findings.at("").error(
            "it has no description: add one line that tells the model when to use this subagent",
        );
    }
    text::clip(&text::one_line(&written), MAX_DESCRIPTION_CHARS).into()
}

fn model(keys: &mut Frontmatter) -> Option<String> {
    let (key, value) = keys.take("model")?;
    let first = if let Node::List(models) = &value { models.first()? } else { &value };
    if first.as_str().is_none() {
        keys.findings.at(&key).warn("expected a model's name; the key is ignored");
    } else if matches!(&value, Node::List(models) if models.len() > 1) {
        keys.findings.at(&key).warn("only the first model of the list is used");
    }
    first.as_str().map(text::one_line).filter(|model| !model.eq_ignore_ascii_case("inherit"))
}

fn fallback_models(keys: &mut Frontmatter) -> Vec<String> {
    let Some((key, list)) = keys.take("fallback_models") else { return Vec::new() };
    keys.names(&key, &list)
}

/// The name is quoted to the model when no such runner exists, so it has no room for instructions.
fn runner(keys: &mut Frontmatter) -> Option<String> {
    let (key, name) = keys.entry::<String>("runner")?;
    if !is_valid_name(name.trim()) {
        keys.findings.at(&key).error("expected the name of an entry of runners in config.yaml");
    }
    Some(name.trim().to_owned())
}

fn write_scope(keys: &mut Frontmatter) -> Option<crate::WriteScope> {
    let (key, value) = keys.take("write_scope")?;
    let globs = keys.names(&key, &value);
    crate::WriteScope::new(&globs).map_err(|problem| keys.findings.at(&key).error(problem)).ok()
}

fn timeout_seconds(keys: &mut Frontmatter) -> Option<u64> {
    let seconds = keys.value::<u64>("timeout_seconds");
    let from_minutes = keys.entry::<f64>("timeout_mins").map(|(key, minutes)| {
        let seconds = (minutes * 60.0).ceil() as u64;
        if minutes >= 0.0 {
            keys.findings.at(&key).hint(format!("this is read as timeout_seconds: {seconds}"));
        } else {
            keys.findings.at(&key).error("expected a number, 0 or more");
        }
        seconds
    });
    seconds.into_iter().chain(from_minutes).filter(|seconds| *seconds > 0).min()
}

fn hidden(keys: &mut Frontmatter) -> bool {
    let is_hidden = keys.value("hidden").unwrap_or(false);
    let Some((key, true)) = keys.entry("disable_model_invocation") else { return is_hidden };
    keys.findings.at(&key).warn("this is read as hidden: the model can still spawn it by name");
    true
}

fn spawns(keys: &mut Frontmatter, scope: Scope) -> Vec<String> {
    let Some((key, list)) = keys.take("spawns") else { return Vec::new() };
    let names = keys.names(&key, &list);
    if scope == Scope::Project && !names.is_empty() {
        keys.findings.at(&key).warn("has no effect in a project file");
    }
    names.iter().map(|name| name.to_ascii_lowercase()).collect()
}

fn role(body: &str, findings: &mut Findings) -> String {
    let body = body.trim();
    let mut role = if body.contains('\r') { body.replace("\r\n", "\n") } else { body.to_owned() };
    if role.len() > MAX_ROLE_BYTES {
        role.truncate(role.floor_char_boundary(MAX_ROLE_BYTES));
        role.push_str(ROLE_CUT_MARKER);
        findings.at("").warn(format!("the role is truncated at {} KiB", MAX_ROLE_BYTES >> 10));
    }
    role
}
