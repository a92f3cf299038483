//! The findings of `agents check` as an editor shows them, and their quick fixes.

use coddy_catalog::Severity;
use coddy_config::{Config, text};
use tower_lsp::ls_types::{
    CodeAction, CodeActionKind, Diagnostic, DiagnosticSeverity, Range, TextEdit, Uri, WorkspaceEdit,
};

use super::document::Document;
use super::lines::Line;

const MAX_FINDINGS: usize = 200;

pub struct Finding {
    pub diagnostic: Diagnostic,
    /// The native spelling of the text that the diagnostic covers.
    replacement: Option<String>,
}

/// The gravest first, so that the limit never hides an error.
pub fn findings(document: &Document, config: &Config) -> Vec<Finding> {
    let mut found = document.check(config).diagnostics;
    found.sort_by_key(|each| severity(&each.severity));
    let located = found.into_iter().take(MAX_FINDINGS).map(|each| {
        let line = Line::of(&document.text, each.line.saturating_sub(1) as u32);
        let span = each.token.and_then(|token| line.find(&token));
        let replacement = each.replacement.filter(|_| span.is_some());
        let range = line.range(span.unwrap_or(0..line.text.len()));
        Finding { diagnostic: diagnostic(range, &each.severity, &each.message), replacement }
    });
    located.collect()
}

pub fn diagnostic(range: Range, level: &Severity, message: &str) -> Diagnostic {
    Diagnostic {
        range,
        severity: Some(severity(level)),
        source: Some("coddy".into()),
        message: text::printable(message).into(),
        ..Diagnostic::default()
    }
}

fn severity(severity: &Severity) -> DiagnosticSeverity {
    match severity {
        Severity::Error => DiagnosticSeverity::ERROR,
        Severity::Warning => DiagnosticSeverity::WARNING,
        Severity::Hint => DiagnosticSeverity::HINT,
    }
}

impl Finding {
    /// Offered anywhere on the line of the finding.
    pub fn quick_fix(self, uri: &Uri, selection: Range) -> Option<CodeAction> {
        let range = self.diagnostic.range;
        let is_selected = (selection.start.line..=selection.end.line).contains(&range.start.line);
        let replacement = self.replacement.filter(|_| is_selected)?;
        Some(CodeAction {
            title: format!("Change to {}", text::printable(&replacement)),
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: Some(vec![self.diagnostic]),
            edit: Some(WorkspaceEdit::new(
                [(uri.clone(), vec![TextEdit::new(range, replacement)])].into(),
            )),
            is_preferred: Some(true),
            ..CodeAction::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gravest_findings_are_kept() {
        let keys = String::from_iter((0..100).map(|n| format!("key{n}: a\n")));
        let tools = String::from_iter((0..100).map(|n| format!("a{n},")));
        let text = format!("---\ncolor: red\n{keys}disallowed_tools: {tools}\n---\n").into();
        let document = Document {
            path: "/a.md".into(),
            workspace: "/".into(),
            scope: coddy_catalog::Scope::User,
            text,
        };
        let found = findings(&document, &Config::default());
        let levels = Vec::from_iter(found.iter().flat_map(|it| it.diagnostic.severity));
        assert_eq!(
            levels,
            [[DiagnosticSeverity::ERROR; 100], [DiagnosticSeverity::WARNING; 100]].concat()
        );
    }
}
