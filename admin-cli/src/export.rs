//! A conversation as a document. Whatever was said in it stays text in each format.

use std::path::Path;

use clap::ValueEnum;
use coddy_admin_api::{Conversation, Passage, SessionRow};
use coddy_config::text::{one_line, printable};
use serde_json::json;

use crate::output::printable_json;

const HTML_HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
  :root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
  body { max-width: 50rem; margin: 2rem auto; padding: 0 1rem }
  h2 { font-size: 1rem; margin-bottom: 0 }
  pre { white-space: pre-wrap; overflow-wrap: anywhere; padding: .75rem; background: #8882 }
</style>"#;

#[derive(Debug, Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Format {
    #[default]
    #[value(alias = "markdown")]
    Md,
    Html,
    Json,
    Jsonl,
}

impl Format {
    pub fn of_file(file: &Path) -> Option<Self> {
        Self::from_str(file.extension()?.to_str()?, true).ok()
    }

    pub fn render(self, conversation: &Conversation) -> serde_json::Result<String> {
        let Conversation { session, entries } = conversation;
        let title = if session.title.is_empty() { session.id.as_str() } else { &session.title };
        let facts = facts(session);
        Ok(match self {
            Self::Md => {
                let passages = entries.iter().map(|passage| {
                    format!("\n## {}\n\n{}", markdown(&heading(passage)), fenced(&passage.text))
                });
                let passages = String::from_iter(passages);
                format!("# {}\n\n{}{passages}", markdown(title), fenced(&facts))
            }
            Self::Html => {
                let passages = entries.iter().map(|passage| {
                    let (heading, text) = (html(&heading(passage)), html(&passage.text));
                    format!("<h2>{heading}</h2>\n<pre>\n{text}</pre>\n")
                });
                let (title, facts, passages) =
                    (html(title), html(&facts), String::from_iter(passages));
                format!(
                    "{HTML_HEAD}\n<title>{title}</title>\n<h1>{title}</h1>\n<p>{facts}</p>\
                     \n{passages}</html>\n"
                )
            }
            Self::Json => printable_json(&serde_json::to_string_pretty(conversation)?) + "\n",
            Self::Jsonl => {
                let mut lines = json!({"session": session}).to_string() + "\n";
                for passage in entries {
                    lines += &(serde_json::to_string(passage)? + "\n");
                }
                printable_json(&lines)
            }
        })
    }
}

fn facts(session: &SessionRow) -> String {
    let updated = session.updated_at.map(|time| format!(", updated {time:.0}"));
    format!("{} in {}{}", session.id, session.cwd.display(), updated.unwrap_or_default())
}

fn heading(Passage { kind, name, .. }: &Passage) -> String {
    name.as_ref().map_or_else(|| kind.to_string(), |name| format!("{kind}: {name}"))
}

fn markdown(line: &str) -> String {
    let mut escaped = String::new();
    for character in printable(&one_line(line)).chars() {
        escaped.extend("\\`*_[]<>&#~$".contains(character).then_some('\\'));
        escaped.push(character);
    }
    escaped
}

fn fenced(text: &str) -> String {
    coddy_config::text::fenced_as("text", text) + "\n"
}

/// For the content of an element, not for an attribute.
fn html(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
