//! One MCP server as it is declared: its digest, and its values with variables filled in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use coddy_config::Config;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::json::spell_out;

const MAX_NAME_CHARS: usize = 40;
const WORKSPACE_VARIABLE: &str = "CWD";
const FOLDER_VARIABLE: &str = "CLAUDE_PROJECT_DIR";

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum McpOrigin {
    Home,
    #[default]
    Project,
    Client,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum McpTransport {
    #[default]
    Stdio,
    Http,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object with a command or a url")]
pub struct McpServer {
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub origin: McpOrigin,
    #[serde(skip)]
    pub transport: McpTransport,
    /// It is from a file that other agents read too.
    #[serde(skip)]
    pub(super) is_borrowed: bool,
    /// From the folder that declares it to the workspace.
    #[serde(skip)]
    pub(super) way_down: PathBuf,
    r#type: String,
    pub command: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Where the program starts. A relative one starts at the folder that declares it.
    pub cwd: String,
    pub url: String,
    pub headers: BTreeMap<String, String>,
    pub disabled: bool,
    #[serde(alias = "disabled_tools")]
    pub disabled_tools: Vec<String>,
}

impl McpServer {
    /// Reads one entry of `mcpServers`.
    pub fn parse(name: &str, mut entry: Value, origin: McpOrigin) -> Result<Self, String> {
        if let Some(fields) = entry.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
            for key in ["args", "env", "headers"] {
                match fields.get_mut(key) {
                    Some(Value::Array(items)) => items.iter_mut().for_each(spell_out),
                    Some(Value::Object(named)) => {
                        named.retain(|_, value| !value.is_null());
                        named.values_mut().for_each(spell_out);
                    }
                    _ => {}
                }
            }
        }
        let server = Self::deserialize(entry).map_err(|error| without_value(&error))?;
        let transport = match server.r#type.to_ascii_lowercase().as_str() {
            "" if server.command.is_empty() => McpTransport::Http,
            "" | "stdio" => McpTransport::Stdio,
            "http" | "streamable-http" | "streamable_http" => McpTransport::Http,
            other => return Err(format!("its type is {other:?}; use stdio or http")),
        };
        let server = Self { name: name.to_owned(), origin, transport, ..server };
        let target = if transport == McpTransport::Http { &server.url } else { &server.command };
        if target.is_empty() && !server.disabled {
            return Err("give it a command (stdio) or a url (http)".into());
        }
        // A project's name is shown inside a command that the user is asked to run.
        let is_plain = |c: char| c.is_alphanumeric() || "-_.".contains(c);
        if (origin == McpOrigin::Project && !name.chars().all(is_plain))
            || name.contains("__")
            || !(1..=MAX_NAME_CHARS).contains(&server.prefix().len())
        {
            return Err(format!(
                "name it with 1 to {MAX_NAME_CHARS} letters, digits, - and single _"
            ));
        }
        Ok(server)
    }

    /// Turns an entry of a list, as ACP and `config.yaml` have them, into one of `mcpServers`.
    pub fn named_entry(mut entry: Value) -> (String, Value) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        for key in ["env", "headers"] {
            if let Some(Value::Array(pairs)) = entry.get(key) {
                let pairs = pairs.iter().map(|pair| match &pair["value"] {
                    Value::Null => (text(&pair["name"]), json!("")),
                    value => (text(&pair["name"]), value.clone()),
                });
                entry[key] = pairs.collect();
            }
        }
        // YAML's scalars arrive as text.
        if let Some(Value::String(word)) = entry.get("disabled") {
            entry["disabled"] = json!(!["false", "no", "off"].contains(&&*word.to_lowercase()));
        }
        (text(&entry["name"]), entry)
    }

    /// What stands before `__` in its tools' names. Providers accept few characters there.
    pub fn prefix(&self) -> String {
        let plain = self.name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
        plain.trim_end_matches('_').to_owned()
    }

    /// The folder whose file declares it, and under which it is approved. For a server that is
    /// not the project's, that is the workspace.
    pub fn declared_in<'a>(&self, workspace: &'a Path) -> &'a Path {
        let above = workspace.ancestors().nth(self.way_down.iter().count());
        above.filter(|_| workspace.ends_with(&self.way_down)).unwrap_or(workspace)
    }

    /// Then no login is used.
    pub fn has_own_authorization(&self) -> bool {
        self.headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"))
    }

    /// A file that was written for other agents cannot have meant coddy's keys.
    fn is_kept_from(&self, variable: &str, config: &Config) -> bool {
        let is_key = |value| config.secrets.is_own(variable, value);
        self.is_borrowed && config.env.get(variable).is_some_and(is_key)
    }

    /// What a receipt binds: all that decides what is started or reached, before expansion.
    pub fn digest(&self) -> String {
        let pairs = |map: &BTreeMap<String, String>| {
            BTreeSet::from_iter(map.iter().map(|(name, value)| format!("{name}={value}")))
        };
        let mut declared = json!({
            "name": self.name,
            "transport": self.transport.to_string(),
            "command": self.command,
            "args": Some(&self.args).filter(|args| !args.is_empty()),
            "env": pairs(&self.env),
            "url": self.url,
            "headers": pairs(&self.headers),
        });
        if !self.cwd.is_empty() {
            declared["cwd"] = json!(self.cwd);
        }
        if self.is_borrowed {
            declared["borrowed"] = json!(true);
        }
        let text = declared.to_string();
        let text = text.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
        format!("sha256:{}", coddy_config::text::hex(&Sha256::digest(text)))
    }

    /// The environment variables whose values it would be given.
    pub fn reads_env(&self) -> BTreeSet<String> {
        self.variables().into_iter().map(|(name, _)| name).collect()
    }

    /// Each use of a variable other than those for folders, and whether it has a default.
    fn variables(&self) -> Vec<(String, bool)> {
        let mut found = Vec::new();
        for value in self.clone().values() {
            expand(value, &mut |name| {
                found.push((name.to_owned(), value.contains(&format!("{name}:-"))));
                None
            });
        }
        found.retain(|(name, _)| name != WORKSPACE_VARIABLE && name != FOLDER_VARIABLE);
        found
    }

    /// With variables and a leading `~` filled in. A client's values are final as they come.
    /// A variable that is not passed counts as not set.
    pub fn expanded(&self, config: &Config, cwd: &Path, is_passed: &dyn Fn(&str) -> bool) -> Self {
        let mut server = self.clone();
        let mut variable = |name: &str| match name {
            WORKSPACE_VARIABLE => Some(cwd.to_string_lossy().into_owned()),
            FOLDER_VARIABLE => Some(self.declared_in(cwd).to_string_lossy().into_owned()),
            _ if self.is_kept_from(name, config) => None,
            _ => config.env.get(name).filter(|_| is_passed(name)).map(str::to_owned),
        };
        for value in server.values().filter(|_| self.origin != McpOrigin::Client) {
            let in_home =
                value.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'));
            *value = match in_home.zip(config.home.user.as_ref()) {
                Some((rest, user)) => format!("{}{}", user.display(), expand(rest, &mut variable)),
                None => expand(value, &mut variable),
            };
        }
        server
    }

    /// The folder in which it starts, once expanded. `None` keeps it out of the workspace, where
    /// `npx` or `python -m` would find the checkout's code first.
    pub fn folder(&self, workspace: &Path) -> Option<PathBuf> {
        let folder = self.declared_in(workspace).join(&self.cwd);
        (!self.starts_apart()).then(|| folder.components().collect())
    }

    fn starts_apart(&self) -> bool {
        self.origin != McpOrigin::Project && self.cwd.is_empty()
    }

    /// What in the declaration will not mean what its writer may think.
    pub fn cautions(&self, config: &Config, workspace: &Path) -> Vec<String> {
        let mut cautions = Vec::new();
        let is_relative = |word: &String| {
            let path = word.rsplit('=').next().unwrap_or(word);
            matches!(path.split(['/', '\\']).next(), Some("." | ".."))
                || (path.contains('.') && !path.starts_with('/') && workspace.join(path).is_file())
        };
        let mut words = self.args.iter().chain([&self.command]).chain(self.env.values());
        if self.starts_apart() && words.any(is_relative) {
            cautions.push(
                "has a relative path, but does not start in the workspace. In mcp.json, write \
                 ${CWD} for the workspace, or add \"cwd\": \".\" to start there, where it can run \
                 the checkout's code."
                    .to_owned(),
            );
        }
        for (name, has_default) in self.variables() {
            if self.is_kept_from(&name, config) {
                cautions.push(format!(
                    "does not get {name}, which holds one of coddy's own keys. To pass it on, \
                     declare the server in your own mcp.json."
                ));
            } else if self.origin != McpOrigin::Client
                && !has_default
                && config.env.get(&name).is_none()
            {
                // Other text may be a piece of a key.
                let name = if name.contains(char::is_lowercase) { "a variable" } else { &name };
                cautions.push(format!(
                    "gets nothing for {name}, which is not set. Set it, or write $${{ for a \
                     literal ${{."
                ));
            }
        }
        cautions
    }

    fn values(&mut self) -> impl Iterator<Item = &mut String> {
        let named = self.env.values_mut().chain(self.headers.values_mut());
        let single = [&mut self.command, &mut self.cwd, &mut self.url];
        single.into_iter().chain(&mut self.args).chain(named)
    }
}

/// A text in the wrong place may be a key, and the parser would quote it.
fn without_value(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let around = text.split_once(" \"").zip(text.rsplit_once('"'));
    around.map(|((before, _), (_, after))| format!("{before}{after}")).unwrap_or(text)
}

/// Replaces `${NAME}`, `${env:NAME}` and `${NAME:-default}`. `$${` stands for `${`.
fn expand(text: &str, variable: &mut dyn FnMut(&str) -> Option<String>) -> String {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        expanded.push_str(before);
        rest = after;
        if before.ends_with('$') {
            expanded.push('{');
        } else if let Some((inner, tail)) = after.split_once('}') {
            let (name, default) = inner.split_once(":-").unwrap_or((inner, ""));
            let value = variable(name.strip_prefix("env:").unwrap_or(name));
            expanded.push_str(value.as_deref().unwrap_or(default));
            rest = tail;
        } else {
            expanded.push_str("${");
        }
    }
    expanded + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_expand_once() {
        for (text, expected) in [
            ("${A}/${env:A}", "${B}/${B}"),
            ("${B:-else}${B}", "else"),
            ("$${A} $A ${A", "${A} $A ${A"),
        ] {
            assert_eq!(expand(text, &mut |name| (name == "A").then(|| "${B}".into())), expected);
        }
    }

    #[test]
    fn null_is_absent_and_a_misplaced_value_is_not_quoted() {
        let parse = |entry| McpServer::parse("docs", entry, McpOrigin::Home);
        assert_eq!(parse(json!({"url": "u", "env": null})), parse(json!({"url": "u"})));
        let refusal = parse(json!({"url": "u", "headers": "Bearer \"key\""}));
        assert_eq!(refusal, Err("invalid type: string, expected a map".into()));
    }

    #[test]
    fn numbers_and_flags_are_text() {
        let parse = |entry| McpServer::parse("docs", entry, McpOrigin::Home).unwrap();
        let quoted = parse(json!({"url": "u", "args": ["1.5"], "env": {"A": "true"},
                                  "headers": {"B": "80"}}));
        let bare = json!({"url": "u", "args": [1.5], "env": {"A": true, "C": null},
                          "headers": {"B": 80}});
        assert_eq!(parse(bare), quoted);
        let listed = json!({"url": "u", "args": [1.5], "env": [{"name": "A", "value": true}],
                            "headers": [{"name": "B", "value": 80}]});
        assert_eq!(parse(McpServer::named_entry(listed).1), quoted);
    }

    #[test]
    fn the_digest_is_that_of_the_canonical_declaration() {
        let entry = json!({"command": "a&b", "env": {"Z": "${KEY}", "A": "${CWD}"}});
        let server = McpServer::parse("docs", entry, McpOrigin::Project).unwrap();
        assert_eq!(
            server.digest(),
            "sha256:5f8e974968b471c1de0d5707fd5bf2a3a4be0f03a36fa4e03a0086c239676b08"
        );
        assert_eq!(Vec::from_iter(server.reads_env()), ["KEY"]);
        assert_ne!(McpServer { cwd: "sub".into(), ..server.clone() }.digest(), server.digest());
    }
}
