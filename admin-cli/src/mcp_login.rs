//! `mcp login` and `mcp logout`. They work on this machine's home, and never through a host.

use std::io::{self, BufRead, Read, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{anyhow, bail};
use coddy_catalog::{McpCatalog, McpServer, McpState, McpTransport};
use coddy_config::text::{clip, printable, shell_word};
use coddy_config::{Config, Env};
use coddy_oauth::{Attempt, Wishes};
use reqwest::Url;
use serde_json::json;
use tokio::sync::mpsc;

use crate::output::{Report, Tone};
use crate::{Context, Failure, usage};

const SECRET_VARIABLE: &str = "MCP_CLIENT_SECRET";
const MAX_PASTED_BYTES: u64 = 1 << 20;

#[derive(Debug, clap::Args)]
pub struct Options {
    /// The name that `mcp list` shows
    name: String,
    /// Only print the address to open
    #[arg(long)]
    no_browser: bool,
    /// Use a client that you have registered. Its secret, if any, is read from MCP_CLIENT_SECRET
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// Take the browser's answer at http://127.0.0.1:PORT/callback
    #[arg(long, value_name = "PORT")]
    callback_port: Option<u16>,
    /// Ask for this scope too
    #[arg(long = "scope", value_name = "SCOPE")]
    scopes: Vec<String>,
}

pub(crate) async fn log_in(
    options: Options,
    context: &Context,
    report: &mut Report,
) -> anyhow::Result<()> {
    let (config, name) = (config_of(context)?, &options.name);
    let (server, state, url) = find(name, context, &config)?;
    let obstacle = match state {
        McpState::NeedsApproval => {
            Some(format!("comes with this project; first run `coddy mcp trust {name}`"))
        }
        McpState::Denied => Some("comes with this project, and mcp.project_trust is deny".into()),
        McpState::Disabled => Some("is disabled".into()),
        McpState::Trusted => server
            .has_own_authorization()
            .then(|| "has an Authorization header; remove that to use a login".into()),
    };
    if let Some(obstacle) = obstacle {
        bail!(Failure::Refused.because(format!("{name} {obstacle}")));
    }
    let wishes = Wishes {
        client_id: options.client_id,
        client_secret: config.env.get(SECRET_VARIABLE).map(str::to_owned),
        scopes: options.scopes,
        port: options.callback_port.unwrap_or(0),
    };
    // The library quotes the URL, whose query may hold a key, and whole answers.
    let failed = |error: anyhow::Error| {
        let cause = format!("{error:#}").replace(url.as_str(), "its url");
        anyhow!("cannot log in to {name}: {}", clip(&config.secrets.redact(&cause), 600))
    };
    let attempt = Attempt::begin(&url, wishes, &config).await.map_err(failed)?;
    say(&format!("To log in to {name}, open this address:\n\n{}\n", attempt.page));
    say("If the browser is on another machine, it ends on a page that does not load.");
    say("Paste that page's address here.");
    if !options.no_browser {
        open_in_browser(&attempt.page, &config.env);
    }
    let refused = || say("That is not the address of this login. Paste all of it, from http on.");
    attempt.finish(typed_lines(), refused).await.map_err(failed)?;
    report.show(&json!({"name": name, "logged_in": true}), |_, report| {
        report.line(
            Tone::Good.of(format!("Logged in to {name}. Chats use it from their next prompt.")),
        );
    })
}

pub(crate) async fn log_out(
    name: &str,
    context: &Context,
    report: &mut Report,
) -> anyhow::Result<()> {
    let config = config_of(context)?;
    // A server that is no longer declared has no name.
    let url = match Url::parse(name) {
        Ok(url) if url.has_host() => url,
        _ => find(name, context, &config)?.2,
    };
    let revoked = coddy_oauth::log_out(&url, &config).await?;
    let result = json!({"logged_out": revoked.is_some(), "revoked": revoked == Some(true)});
    report.show(&result, |_, report| {
        report.line(match revoked {
            None => format!("You are not logged in to {name}."),
            Some(true) => format!("Logged out of {name}, which has revoked the tokens."),
            Some(false) => {
                format!("Logged out of {name}. The tokens are deleted, but not revoked.")
            }
        });
    })
}

fn config_of(context: &Context) -> anyhow::Result<Arc<Config>> {
    let on_host = || usage("a host uses its own logins: run this on the host, without --remote");
    Ok(context.local.as_ref().ok_or_else(on_host)?.current()?)
}

/// The server that a chat would use under this name, or else the one that waits for approval.
fn find(
    name: &str,
    context: &Context,
    config: &Config,
) -> anyhow::Result<(McpServer, McpState, Url)> {
    let cwd = context.cwd.clone().map_or_else(std::env::current_dir, Ok)?;
    let cwd = coddy_config::canonical(&cwd);
    let McpCatalog { servers, problems } = McpCatalog::load(config, &cwd);
    let named = servers.into_iter().filter(|(server, _)| server.name == name);
    let Some((server, state)) = named.max_by_key(|(_, state)| *state == McpState::Trusted) else {
        problems.iter().for_each(|problem| say(&format!("warning: {problem}")));
        let problem = format!("unknown MCP server {name:?}; `mcp list` shows the known ones");
        bail!(Failure::NotFound.because(problem));
    };
    let name = shell_word(name);
    if server.transport != McpTransport::Http {
        return Err(usage(&format!("{name} is a program; only a server with a url has a login")));
    }
    let url = Url::parse(&server.expanded(config, &cwd, &|_| true).url);
    Ok((server, state, url.map_err(|error| anyhow!("the url of {name} is not one: {error}"))?))
}

/// At once, unlike a report.
fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(line));
}

/// On a thread of its own, since the process must be able to end in the middle of a read.
fn typed_lines() -> mpsc::Receiver<String> {
    let (sender, lines) = mpsc::channel(1);
    std::thread::spawn(move || {
        let typed = io::stdin().lock().take(MAX_PASTED_BYTES).lines().map_while(Result::ok);
        typed.filter(|it| !it.trim().is_empty()).try_for_each(|it| sender.blocking_send(it))
    });
    lines
}

/// The address is on the screen, so a failure needs no words.
fn open_in_browser(page: &Url, env: &Env) {
    let has_display = env.get("DISPLAY").or_else(|| env.get("WAYLAND_DISPLAY")).is_some();
    let (program, arguments): (_, &[&str]) = match env.get("BROWSER") {
        Some(program) => (program, &[]),
        None if cfg!(target_os = "macos") => ("open", &[]),
        None if cfg!(windows) => ("rundll32", &["url.dll,FileProtocolHandler"]),
        None if has_display => ("xdg-open", &[]),
        None => return,
    };
    let mut browser = Command::new(program);
    browser.args(arguments).arg(page.as_str());
    let _ = browser.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
}
