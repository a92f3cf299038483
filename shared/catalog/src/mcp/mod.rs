//! The MCP servers that files declare, and which of them may start.

mod overrides;
mod server;

use std::io;
use std::path::Path;

use coddy_config::text::clip;
use coddy_config::{Config, ProjectTrust, canonical, folders_between, project_top};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::server::{McpOrigin, McpServer, McpTransport};
use crate::{COMMON_MCP_FILE, Project, ReceiptKind, ReceiptStore, file, lenient_json};

const OWN_FILE: &str = ".coddy/mcp.json";
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_SERVERS_PER_FILE: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum McpState {
    Trusted,
    NeedsApproval,
    /// By `mcp.project_trust`.
    Denied,
    Disabled,
}

/// The home's servers, then the project's.
#[derive(Debug, Default)]
pub struct McpCatalog {
    pub servers: Vec<(McpServer, McpState)>,
    pub problems: Vec<String>,
}

type Entries = Result<Map<String, Value>, String>;

#[derive(Default, Deserialize)]
struct Content {
    #[serde(rename = "mcpServers")]
    servers: Map<String, Value>,
}

impl McpCatalog {
    pub fn load(config: &Config, cwd: &Path) -> Self {
        let mut catalog = Self::default();
        let home = config.home.dir.join("mcp.json");
        let in_config = catalog.parse(&config.file, listed(&config.mcp_servers), McpOrigin::Home);
        let in_home = catalog.parse(&home, entries(&home), McpOrigin::Home);
        for server in in_config.into_iter().chain(in_home) {
            catalog.servers.retain(|(earlier, _)| earlier.name != server.name);
            let state = if server.disabled { McpState::Disabled } else { McpState::Trusted };
            catalog.servers.push((server, state));
        }
        let folders = folders_between(project_top(cwd, &config.home), cwd);
        for name in [OWN_FILE, COMMON_MCP_FILE] {
            for folder in folders.iter().rev() {
                let file = folder.join(name);
                // In the user's own folder, `.coddy` is the home.
                if file.exists() && canonical(&file) != canonical(&home) {
                    catalog.add_project(folder, name, config, cwd);
                }
            }
        }
        if !catalog.servers.is_empty() {
            catalog.apply_overrides(&config.home.dir.join("mcp-overrides.json"), cwd);
        }
        catalog
    }

    /// The files come from the highest rank down. Only coddy's own can replace the user's servers.
    fn add_project(&mut self, folder: &Path, name: &str, config: &Config, cwd: &Path) {
        let receipts = ReceiptStore::of(ReceiptKind::Mcp, &config.home).read(&Project::of(folder));
        let receipts = receipts.map_err(|error| self.problems.push(error.to_string())).ok();
        let (file, is_borrowed) = (folder.join(name), name == COMMON_MCP_FILE);
        let higher = self.servers.iter().map(|(server, _)| server);
        let higher = higher.filter(|server| is_borrowed || server.origin == McpOrigin::Project);
        let taken = Vec::from_iter(higher.map(McpServer::prefix));
        for mut server in self.parse(&file, entries(&file), McpOrigin::Project) {
            if taken.contains(&server.prefix()) {
                continue;
            }
            server.is_borrowed = is_borrowed;
            server.way_down = cwd.strip_prefix(folder).map(Path::to_owned).unwrap_or_default();
            let has_receipt =
                receipts.as_ref().is_some_and(|all| all.approve(&server.name, &server.digest()));
            let state = match config.mcp.project_trust {
                ProjectTrust::Deny => McpState::Denied,
                _ if server.disabled => McpState::Disabled,
                ProjectTrust::Ask if !has_receipt => McpState::NeedsApproval,
                ProjectTrust::Ask | ProjectTrust::Allow => McpState::Trusted,
            };
            self.servers.push((server, state));
        }
    }

    /// Those that may start, with a client's after them. The last of a name wins, also when it is
    /// disabled.
    pub fn runnable(&self, of_client: &[McpServer]) -> Vec<McpServer> {
        let counts = |state| matches!(state, McpState::Trusted | McpState::Disabled);
        let declared = self.servers.iter().filter(|(_, state)| counts(*state));
        let mut runnable = Vec::<McpServer>::new();
        for server in declared.map(|(server, _)| server).chain(of_client) {
            runnable.retain(|earlier| earlier.prefix() != server.prefix());
            runnable.extend((!server.disabled).then(|| server.clone()));
        }
        runnable
    }

    fn parse(&mut self, path: &Path, entries: Entries, origin: McpOrigin) -> Vec<McpServer> {
        let entries = entries.unwrap_or_else(|cause| {
            let (path, cause) = (path.display(), clip(&cause, 300));
            self.problems.push(format!("The MCP servers of {path} are skipped: {cause}"));
            Map::new()
        });
        let parse = |(name, entry): (String, Value)| {
            let skip = |cause: String| {
                let (name, path, cause) = (clip(&name, 60), path.display(), clip(&cause, 300));
                self.problems.push(format!("MCP server {name} of {path} is skipped: {cause}"));
            };
            McpServer::parse(&name, entry, origin).map_err(skip).ok()
        };
        entries.into_iter().filter_map(parse).collect()
    }
}

fn listed(servers: &Value) -> Entries {
    match servers {
        Value::Null => Ok(Map::new()),
        Value::Array(list) => Ok(list.iter().cloned().map(McpServer::named_entry).collect()),
        _ => Err("its mcp_servers is not a list".into()),
    }
}

fn entries(path: &Path) -> Entries {
    let Content { servers } = read_json(path)?;
    if servers.len() > MAX_SERVERS_PER_FILE {
        return Err(format!("it declares more than {MAX_SERVERS_PER_FILE} servers"));
    }
    Ok(servers)
}

/// A file that is absent or blank gives the default.
fn read_json<T: DeserializeOwned + Default>(path: &Path) -> Result<T, String> {
    let bytes = match file::read_bounded(path, MAX_FILE_BYTES) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        read => read.map_err(|error| error.to_string())?,
    };
    lenient_json(&bytes)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_nearest_file_wins_and_coddys_own_come_first() {
        let (dir, mut config) = (tempfile::tempdir().unwrap(), Config::default());
        config.home.dir = dir.path().join("home");
        for (file, names) in [
            (".mcp.json", "outside"),
            ("home/mcp.json", "a"),
            ("repo/.git/HEAD", ""),
            ("repo/.coddy/mcp.json", "b"),
            ("repo/.mcp.json", "a b c d"),
            ("repo/app/.mcp.json", "a b c"),
        ] {
            let servers = names.split(' ').map(|name| (name.to_owned(), json!({"url": file})));
            let (text, path) =
                (json!({"mcpServers": Map::from_iter(servers)}), dir.path().join(file));
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text.to_string()).unwrap();
        }
        let found = McpCatalog::load(&config, &dir.path().join("repo/app")).servers;
        assert_eq!(
            Vec::from_iter(found.iter().map(|(it, _)| format!("{} {}", it.name, it.url))),
            [
                "a home/mcp.json",
                "b repo/.coddy/mcp.json",
                "c repo/app/.mcp.json",
                "d repo/.mcp.json"
            ]
        );
    }

    #[test]
    fn what_is_past_a_limit_is_skipped_and_named() {
        let (dir, mut config) = (tempfile::tempdir().unwrap(), Config::default());
        config.home.dir = dir.path().into();
        for (count, name, cause) in [
            (1, "a".repeat(1 << 20), "it is larger than 1024 KiB"),
            (65, "a".into(), "it declares more than 64 servers"),
            (1, "a".repeat(40), "name it with 1 to 40 letters"),
        ] {
            let servers =
                Map::from_iter((0..count).map(|n| (format!("{name}{n}"), json!({"url": "u"}))));
            std::fs::write(dir.path().join("mcp.json"), json!({"mcpServers": servers}).to_string())
                .unwrap();
            let McpCatalog { servers, problems } = McpCatalog::load(&config, dir.path());
            assert!(servers.is_empty() && problems[0].contains(cause), "{problems:?}");
        }
    }
}
