//! Codex's agents, which are TOML files, put into the keys of a frontmatter.

use std::path::Path;

use coddy_config::text::without_bom;
use coddy_config::yaml::Node;
use toml_edit::{Document, Item, Value};

use super::frontmatter::{Entry, Frontmatter};
use crate::diagnostic::Findings;

const ROLE: &str = "developer_instructions";
/// The entries of `[features]` that can take a tool away.
const FEATURES: [(&str, &str); 2] = [("shell_tool", "run_command"), ("multi_agent", "spawn_agent")];

pub(crate) fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

/// The keys, and the role.
pub(super) fn read(file: &str) -> Result<(Frontmatter, String), Findings> {
    let file = without_bom(file);
    let mut findings = Findings::default();
    let document = match Document::parse(file) {
        Ok(document) => document,
        Err(error) => {
            let before = error.span().and_then(|span| file.get(..span.start)).unwrap_or_default();
            let place = findings.at("").on_line(before.matches('\n').count() + 1);
            place.error(format!("it is not valid TOML: {}", error.message().escape_debug()));
            return Err(findings);
        }
    };
    let mut agent = Agent { findings, ..Agent::default() };
    for (key, item) in document.iter() {
        agent.read(key, node(item));
    }
    let Agent { mut entries, denied, permission_modes, role, findings } = agent;
    if !denied.is_empty() {
        let denied = Node::List(denied.into_iter().map(Node::Scalar).collect());
        entries.push(("disallowed_tools".into(), denied));
    }
    let strictest = ["ask", "sandbox"].into_iter().find(|mode| permission_modes.contains(mode));
    entries.extend(strictest.map(|mode| ("permission_mode".into(), Node::Scalar(mode.into()))));
    Ok((Frontmatter::of(entries, findings), role))
}

/// The line that sets `key` or opens its table.
pub(crate) fn line_of(file: &str, key: &str) -> Option<usize> {
    let sets_it = |line: &str| {
        let rest = line.trim_start().trim_start_matches('[').strip_prefix(key);
        rest.is_some_and(|rest| rest.trim_start().starts_with(['=', '.', ']']))
    };
    without_bom(file).lines().position(sets_it).filter(|_| !key.is_empty()).map(|at| at + 1)
}

#[derive(Default)]
struct Agent {
    entries: Vec<Entry>,
    denied: Vec<String>,
    permission_modes: Vec<&'static str>,
    role: String,
    findings: Findings,
}

impl Agent {
    fn read(&mut self, key: &str, value: Node) {
        let place = self.findings.at(key);
        match (key, value.as_str()) {
            (ROLE, Some(role)) => self.role = role.into(),
            (ROLE, None) => place.error("expected text"),
            ("sandbox_mode", Some("read-only")) => {
                place.hint("read-only is read as mode: plan with permission_mode: sandbox");
                self.entries.push(("mode".into(), Node::Scalar("plan".into())));
                self.permission_modes.push("sandbox");
            }
            ("sandbox_mode", Some("workspace-write")) => {
                place.hint("workspace-write is read as permission_mode: sandbox");
                self.permission_modes.push("sandbox");
            }
            ("sandbox_mode", Some("danger-full-access"))
            | ("approval_policy", Some("on-request" | "on-failure" | "never")) => {
                place.hint("this adds nothing to what the parent may do");
            }
            ("sandbox_mode", _) => {
                place.error("expected one of read-only, workspace-write, danger-full-access");
            }
            ("approval_policy", _) => {
                place.hint("this is read as permission_mode: ask");
                self.permission_modes.push("ask");
            }
            ("sandbox_workspace_write", _) => place.warn("coddy's own sandbox is used as it is"),
            ("web_search", Some("live" | "cached")) => {}
            ("web_search", _) => self.denied.extend(["websearch".into(), "webfetch".into()]),
            ("agents", _) => {
                place.warn("these limits are not enforced, so spawn_agent is denied");
                self.denied.push("spawn_agent".into());
            }
            ("features", _) => {
                let off = FEATURES.iter().filter(|(feature, _)| is_false(&value, feature));
                self.denied.extend(off.map(|(_, tool)| (*tool).to_owned()));
            }
            ("mcp_servers", _) => self.read_servers(key, &value),
            _ => self.entries.push((key.into(), value)),
        }
    }

    /// A server that the file limits in any way is denied whole.
    fn read_servers(&mut self, key: &str, servers: &Node) {
        for (name, server) in fields(servers) {
            let has = |wanted: &str| fields(server).iter().any(|(field, _)| field == wanted);
            let place = self.findings.at(key);
            if is_false(server, "enabled") || has("enabled_tools") || has("disabled_tools") {
                place.hint(format!("all tools of {name:?} are denied"));
                self.denied.push(format!("{name}__*"));
            } else {
                place.warn(format!("{name:?} is not started for it; declare it in mcp.json"));
            }
        }
    }
}

fn fields(table: &Node) -> &[Entry] {
    if let Node::Map(fields) = table { fields } else { &[] }
}

fn is_false(table: &Node, key: &str) -> bool {
    fields(table).iter().any(|(field, value)| field == key && value.as_str() == Some("false"))
}

fn node(item: &Item) -> Node {
    item.clone().into_value().map_or(Node::Null, |value| value_node(&value))
}

/// The parser bounds the depth.
fn value_node(value: &Value) -> Node {
    match value {
        Value::String(text) => Node::Scalar(text.value().clone()),
        Value::Integer(number) => Node::Scalar(number.value().to_string()),
        Value::Float(number) => Node::Scalar(number.value().to_string()),
        Value::Boolean(flag) => Node::Scalar(flag.value().to_string()),
        Value::Datetime(time) => Node::Scalar(time.value().to_string()),
        Value::Array(items) => Node::List(items.iter().map(value_node).collect()),
        Value::InlineTable(table) => {
            Node::Map(table.iter().map(|(key, value)| (key.into(), value_node(value))).collect())
        }
    }
}
