//! From lines of any length to the rows of a screen. This is where text is made printable.

use agent_client_protocol_schema::v1::{Diff, ToolCallContent};
use coddy_config::text::printable;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use super::markdown;
use crate::client::content_text;

pub fn plain(text: &str, style: Style) -> Vec<Line<'static>> {
    text.lines().map(|line| Span::styled(line.to_owned(), style).into()).collect()
}

/// The lines of a call's result, or of what it asks to do.
pub fn content(content: &[ToolCallContent]) -> Vec<Line<'static>> {
    let parts = content.iter().filter_map(|part| match part {
        ToolCallContent::Diff(change) => Some(diff(change)),
        _ => content_text(part).map(markdown::lines),
    });
    Vec::from_iter(parts).join(&Line::default())
}

fn diff(change: &Diff) -> Vec<Line<'static>> {
    let old = change.old_text.as_deref().unwrap_or_default();
    let mut lines = vec![change.path.display().to_string().bold().into()];
    for line in coddy_store::lines::hunks(old, &change.new_text).lines().skip(1) {
        lines.push(Line::from(match line.split_at_checked(1) {
            Some(("-", text)) => format!("- {text}").red(),
            Some(("+", text)) => format!("+ {text}").green(),
            Some((" ", text)) => format!("  {text}").dim(),
            Some(("@", _)) => "⋮".dim(),
            _ => continue,
        }));
    }
    lines
}

/// Breaks lines after a space where there is one, and drops no character.
pub fn wrap(lines: &[Line], width: u16) -> Vec<Line<'static>> {
    let (width, mut rows) = (usize::from(width), Vec::new());
    for line in lines {
        let spans: Vec<_> = line.iter().map(inert).collect();
        let (mut row, mut used) = (Vec::<(&str, Style)>::new(), 0);
        for glyph in spans.iter().flat_map(|span| span.styled_graphemes(line.style)) {
            let columns = Span::raw(glyph.symbol).width();
            while used + columns > width && !row.is_empty() {
                let space = row.iter().rposition(|(symbol, _)| *symbol == " ");
                let end = space.filter(|at| *at > row.len() / 2).map_or(row.len(), |at| at + 1);
                rows.push(join(row.drain(..end)));
                used = row.iter().map(|(symbol, _)| Span::raw(*symbol).width()).sum();
            }
            row.push((glyph.symbol, glyph.style));
            used += columns;
        }
        rows.push(join(row.into_iter()));
    }
    rows
}

/// For a place that has one row. What does not fit is cut off there.
pub fn single(line: &Line) -> Line<'static> {
    line.iter().map(inert).collect::<Line>().style(line.style)
}

fn inert(span: &Span) -> Span<'static> {
    Span::styled(printable(&span.content).replace('\t', "    ").replace('\n', "\\n"), span.style)
}

fn join<'a>(glyphs: impl Iterator<Item = (&'a str, Style)>) -> Line<'static> {
    let mut spans = Vec::<Span>::new();
    for (symbol, style) in glyphs {
        match spans.last_mut() {
            Some(last) if last.style == style => last.content.to_mut().push_str(symbol),
            _ => spans.push(Span::styled(symbol.to_owned(), style)),
        }
    }
    spans.into()
}

/// Which rows of a long text are in sight.
#[derive(Default)]
pub struct Scroll {
    /// `None` stays at the end as the text grows.
    pub top: Option<usize>,
    last_top: usize,
    page: usize,
}

impl Scroll {
    pub fn from_start() -> Self {
        Self { top: Some(0), ..Self::default() }
    }

    /// The first row to show.
    pub fn fit(&mut self, rows: usize, height: u16) -> usize {
        self.last_top = rows.saturating_sub(height.into());
        self.page = usize::from(height).saturating_sub(1).max(1);
        self.top = self.top.filter(|top| *top < self.last_top);
        self.top.unwrap_or(self.last_top)
    }

    pub fn rows_below(&self) -> usize {
        self.top.map_or(0, |top| self.last_top.saturating_sub(top))
    }

    pub fn page_up(&mut self) {
        self.top = Some(self.top.unwrap_or(self.last_top).saturating_sub(self.page));
    }

    pub fn page_down(&mut self) {
        self.top = self.top.map(|top| top + self.page);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_fits_and_holds_only_text() {
        for (line, expected) in [
            ("one two three", &["one two ", "three"][..]),
            ("abcdefghijkl", &["abcdefghij", "kl"]),
            ("日本語日本語", &["日本語日本", "語"]),
            ("\u{1b}[2J", &["\\u{1b}[2J"]),
            ("\ta", &["    a"]),
            ("", &[""]),
        ] {
            let rows: Vec<_> =
                wrap(&[Span::raw(line).into()], 10).iter().map(Line::to_string).collect();
            assert_eq!(rows, expected);
        }
    }
}
