//! What a person's prompt asks of MCP servers: `/mcp__server__prompt` at its start, and each
//! `@server:uri` in it. The answers are attached to the prompt.

use coddy_catalog::{Effect, McpCatalog, McpServer, McpState};
use coddy_config::Config;
use coddy_config::text::{clip, some_of};
use coddy_store::{Input, Outcome, Part, Sender, Stop};
use rmcp::model::ReadResourceRequestParams;

use super::Turn;
use crate::Session;
use crate::mcp::{McpPrompt, PROMPT_PREFIX, READ_RESOURCE, Request, outcome_of};

const MAX_MENTIONS: usize = 16;
const MAX_PROMPT_BYTES: usize = 256 * 1024;
const LISTED_PROMPTS: usize = 20;

/// Whether the prompt may have to wait for a server, as only the start of a turn can.
pub(crate) fn needs_server(input: &Input, session: &Session, config: &Config) -> bool {
    let is_declared = |(name, _): &(&str, &str)| {
        find(session, config, |server| is_named(server, name)) != Ok(None)
    };
    command(input).is_some() || mentions(input).iter().any(is_declared)
}

/// A failure ends the turn before it has cost a request.
pub(super) async fn attach(turn: &Turn, input: &mut Input) -> Result<(), Stop> {
    if input.from != Sender::User || !turn.is_persons() {
        return Ok(());
    }
    if command(input).is_none() && mentions(input).is_empty() {
        return Ok(());
    }
    turn.session.mcp.end_stale(|_| true, &turn.session, &turn.config);
    let fetched = turn.cancel.run_until_cancelled(Box::pin(fetch(turn, input))).await;
    let failed =
        |cause: String| Stop::Failed(coddy_config::text::plain(&cause, &turn.config.secrets));
    for (uri, Outcome { text, image, .. }) in fetched.ok_or(Stop::Cancelled)?.map_err(failed)? {
        input.parts.push(Part::Attachment { uri, text });
        input.parts.extend(image.map(Part::Image));
    }
    Ok(())
}

async fn fetch(turn: &Turn, input: &Input) -> Result<Vec<(String, Outcome)>, String> {
    let mut fetched = Vec::new();
    for (name, uri) in mentions(input) {
        let Some(server) = find(&turn.session, &turn.config, |it| is_named(it, name))? else {
            continue;
        };
        if fetched.len() == MAX_MENTIONS {
            return Err(format!("a prompt may mention {MAX_MENTIONS} resources at most"));
        }
        let mention = format!("@{name}:{uri}");
        let failed = |why| format!("cannot read {}: {why}", clip(&mention, 200));
        let outcome = read(turn, &server, uri).await.map_err(failed)?;
        fetched.push((mention, outcome));
    }
    if let Some((name, typed)) = command(input)
        && turn.profile.guidance.skill(name).is_none()
    {
        let failed = |why| format!("cannot run /{}: {why}", clip(name, 200));
        fetched.push((format!("/{name}"), run(turn, name, typed).await.map_err(failed)?));
    }
    Ok(fetched)
}

async fn read(turn: &Turn, server: &McpServer, uri: &str) -> Result<Outcome, String> {
    if server.disabled_tools.iter().any(|name| name == READ_RESOURCE) {
        return Err(format!("{READ_RESOURCE} is in the server's disabledTools"));
    }
    let rule = turn.rules.on_call(&format!("{}__{READ_RESOURCE}", server.prefix()), None);
    // The mention answers an ask rule.
    if let Some(rule) = rule.filter(|rule| rule.effect == Effect::Deny) {
        return Err(rule.to_string());
    }
    let request = Request::Resource(ReadResourceRequestParams::new(uri));
    let mut outcome = ask(turn, server, request).await?;
    let (text, limit) = (&mut outcome.text, turn.config.tools.output_limits.mcp_bytes);
    if text.len() > limit {
        let note =
            format!("\n[Cut at {limit} of {} bytes. {READ_RESOURCE} has the rest.]", text.len());
        text.replace_range(text.floor_char_boundary(limit).., &note);
    }
    Ok(outcome)
}

async fn run(turn: &Turn, name: &str, typed: &str) -> Result<Outcome, String> {
    let is_its = |server: &McpServer| name.starts_with(&McpPrompt::prefix_of(server));
    let server = find(&turn.session, &turn.config, is_its)?
        .ok_or("it names no MCP server that is on; `coddy mcp list` shows them")?;
    let prompts = turn.session.mcp.prompts_of(&server, &turn.session, &turn.config).await?;
    let Some(prompt) = prompts.iter().find(|prompt| prompt.command == name) else {
        let all = some_of(prompts.iter().map(|it| format!("/{}", it.command)), LISTED_PROMPTS);
        let all = if prompts.is_empty() { "no prompts" } else { &all };
        return Err(format!("MCP server {} has {all}", server.name));
    };
    let mut outcome = ask(turn, &server, prompt.request(typed)?).await?;
    if outcome.text.len() > MAX_PROMPT_BYTES {
        return Err(format!("the prompt is over {} KiB", MAX_PROMPT_BYTES / 1024));
    }
    outcome.text.insert_str(0, "The user's command stands for this prompt:\n\n");
    Ok(outcome)
}

async fn ask(turn: &Turn, server: &McpServer, request: Request) -> Result<Outcome, String> {
    let result = turn.session.mcp.ask(server, request, &turn.session, &turn.config).await?;
    let mut outcome = outcome_of(&result);
    turn.config.secrets.redact_in_place(&mut outcome.text);
    Ok(outcome)
}

/// It fails for a server that waits for approval.
fn find(
    session: &Session,
    config: &Config,
    is_meant: impl Fn(&McpServer) -> bool,
) -> Result<Option<McpServer>, String> {
    let catalog = McpCatalog::load(config, session.project().root());
    let runnable = session.clients.runnable_servers(&catalog).into_iter().find(&is_meant);
    let mut waiting = catalog.servers.iter().filter(|(_, state)| *state == McpState::NeedsApproval);
    match waiting.find(|(server, _)| is_meant(server)) {
        Some((McpServer { name, .. }, _)) if runnable.is_none() => Err(format!(
            "MCP server {name} waits for approval; run `coddy mcp trust {name}` in a terminal"
        )),
        _ => Ok(runnable),
    }
}

fn is_named(server: &McpServer, name: &str) -> bool {
    server.name == name || server.prefix() == name
}

/// Its name, and what follows it.
fn command(input: &Input) -> Option<(&str, &str)> {
    let line = input.parts.first()?.as_text()?.trim().strip_prefix('/')?;
    let (name, typed) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    name.starts_with(PROMPT_PREFIX).then_some((name, typed.trim()))
}

/// Each name and URI once. A URI has a scheme, which `@scope:name` in ordinary text has not.
fn mentions(input: &Input) -> Vec<(&str, &str)> {
    let mut found = Vec::new();
    for word in input.texts().flat_map(str::split_whitespace) {
        let word = word.trim_start_matches(['(', '"', '\'']);
        let word = word.trim_end_matches([',', '.', ':', ';', '!', '?', ')', '"', '\'']);
        if let Some(mention) = word.strip_prefix('@').and_then(|rest| rest.split_once(':'))
            && mention.1.contains(':')
            && !found.contains(&mention)
        {
            found.push(mention);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mention_is_a_word_with_a_name_and_a_uri() {
        let text = "See @a:x://1, (@b:urn:2) and @a:x://1. Not me@a:x://3, @a:b, @a: or `@a:x://4`";
        assert_eq!(mentions(&Input::text(Sender::User, text)), [("a", "x://1"), ("b", "urn:2")]);
    }
}
