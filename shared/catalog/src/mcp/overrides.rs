//! The Go program's `mcp-overrides.json`, in which a user has switched servers and tools off.
//!
//! Its layout is not published. So a server is looked for at any depth, the file can only take
//! away, and a server stays off if what is said of it is not understood.

use std::path::Path;

use coddy_config::text::clip;
use serde::Deserialize;
use serde_json::Value;

use super::{McpCatalog, McpServer, McpState, read_json};
use crate::Project;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Switches {
    disabled: bool,
    #[serde(alias = "disabledTools")]
    disabled_tools: Vec<String>,
}

impl McpCatalog {
    pub(super) fn apply_overrides(&mut self, file: &Path, cwd: &Path) {
        let overrides = read_json::<Value>(file);
        if overrides == Ok(Value::Null) {
            return;
        }
        let workspace = Project::of(cwd);
        for (server, state) in self.servers.iter_mut().filter(|it| it.1 != McpState::Denied) {
            let applied = overrides.as_ref().map_err(String::as_str);
            if let Err(cause) = applied.and_then(|all| apply(all, server, &workspace)) {
                server.disabled = true;
                self.problems.push(format!(
                    "MCP server {} stays off, since {} may disable it or its tools: {cause}. Set \
                     disabled or disabledTools in mcp.json instead, and move that file away.",
                    clip(&server.name, 60),
                    file.display()
                ));
            }
            if server.disabled {
                *state = McpState::Disabled;
            }
        }
    }
}

fn apply(node: &Value, server: &mut McpServer, workspace: &Project) -> Result<(), &'static str> {
    const UNCLEAR: &str = "its entry has an unknown form";
    let own_name = server.name.clone();
    let is_meant = |name: &str| name.split("__").next() == Some(&own_name);
    let is_elsewhere =
        |key: &Path| key.is_absolute() && key != workspace.key && key != workspace.checkout;
    match node {
        Value::String(name) if is_meant(name) => Err(UNCLEAR),
        Value::Array(items) => items.iter().try_for_each(|item| apply(item, server, workspace)),
        Value::Object(fields) => fields.iter().try_for_each(|(key, value)| match key {
            _ if *key == own_name => {
                let switches = Switches::deserialize(value).map_err(|_| UNCLEAR)?;
                server.disabled |= switches.disabled;
                server.disabled_tools.extend(switches.disabled_tools);
                Ok(())
            }
            _ if is_meant(key) => Err(UNCLEAR),
            _ if is_elsewhere(key.as_ref()) => Ok(()),
            _ => apply(value, server, workspace),
        }),
        _ => Ok(()),
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::McpOrigin;

    #[test]
    fn what_is_said_of_a_server_is_obeyed_or_refused() {
        let workspace = Project { checkout: "/here".into(), key: "/here".into() };
        for (overrides, expected) in [
            (json!({"workspaces": {"/here": {"docs": {"disabled": true}}}}), Some((true, 0))),
            (json!({"workspaces": {"/there": {"docs": {"disabled": true}}}}), Some((false, 0))),
            (json!({"docs": {"disabledTools": ["erase"]}, "wiki": false}), Some((false, 1))),
            (json!({"docs": {"enabled": false}}), None),
            (json!({"off": [{"server": "docs"}]}), None),
            (json!({"docs__erase": false}), None),
        ] {
            let mut server =
                McpServer::parse("docs", json!({"url": "u"}), McpOrigin::Home).unwrap();
            let applied = apply(&overrides, &mut server, &workspace).ok();
            assert_eq!(applied.map(|()| (server.disabled, server.disabled_tools.len())), expected);
        }
    }
}
