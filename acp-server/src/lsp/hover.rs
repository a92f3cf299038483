//! What a definition comes to: its tools, its bounds and its trust.

use coddy_catalog::{Catalog, Definition, KEYS, Tool};
use coddy_config::{Config, text};
use tower_lsp::ls_types::{Hover, HoverContents, MarkupContent, MarkupKind, Position};

use super::document::Document;
use super::lines::{self, plain_key};
use super::standing::Standing;

const MAX_ROW_CHARS: usize = 600;

/// Plain text, so that nothing in a file can become a link, an image or a row of its own.
pub fn hover(
    document: &Document,
    at: Position,
    config: &Config,
    standing: impl FnOnce(&Definition) -> Standing,
) -> Option<Hover> {
    let line = lines::frontmatter(&document.text).into_iter().find(|it| it.number == at.line)?;
    let written = line.key().map(plain_key);
    let key = KEYS.iter().find(|(key, _)| Some(plain_key(key)) == written);
    let mut rows = match document.check(config).definition {
        Some(definition) => summary(&definition, &standing(&definition), config),
        None => vec!["This file is skipped until its errors are mended.".into()],
    };
    rows.extend(key.into_iter().flat_map(|(key, help)| [String::new(), format!("{key}: {help}")]));
    let shown = |row: &String| {
        text::clip(&text::printable(&text::one_line(row)), MAX_ROW_CHARS).into_owned()
    };
    let value = rows.iter().map(shown).collect::<Vec<_>>().join("\n");
    let contents = HoverContents::Markup(MarkupContent { kind: MarkupKind::PlainText, value });
    Some(Hover { contents, range: None })
}

fn summary(definition: &Definition, standing: &Standing, config: &Config) -> Vec<String> {
    let tools = Catalog::preview(definition, config);
    let with_limit = |tool: &str| match &definition.commands {
        Some(scope) if tool == Tool::RunCommand.name() => format!("{tool} (only {scope})"),
        _ => tool.to_owned(),
    };
    let tools = Vec::from_iter(tools.into_iter().map(with_limit));
    let tools = if tools.is_empty() { "none".into() } else { tools.join(", ") };
    let permission_mode = definition.permission_mode.map(|mode| mode.as_str());
    vec![
        format!("{} ({} subagent)", definition.name, definition.scope),
        format!("Trust: {standing}"),
        format!("Tools: {tools}"),
        format!("Model: {}", definition.model.as_deref().unwrap_or("inherited")),
        format!("Mode: {}", definition.mode.map_or("inherited", |mode| mode.as_str())),
        format!("Permission mode: {}", permission_mode.unwrap_or("inherited")),
    ]
}
