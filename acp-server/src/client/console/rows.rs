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
    let mut lines = vec![change.path.display().to_string().bold().into()];
    lines.extend(changes(change.old_text.as_deref().unwrap_or_default(), &change.new_text));
    lines
}

pub fn changes(old: &str, new: &str) -> Vec<Line<'static>> {
    let line = |line: &str| match line.split_at_checked(1)? {
        ("-", text) => Some(format!("- {text}").red()),
        ("+", text) => Some(format!("+ {text}").green()),
        (" ", text) => Some(format!("  {text}").dim()),
        ("@", _) => Some("⋮".dim()),
        _ => None,
    };
    coddy_store::lines::hunks(old, new).lines().skip(1).filter_map(line).map(Line::from).collect()
}

/// Of a line in a unified diff.
pub fn patch_style(line: &str) -> Style {
    match line.bytes().next() {
        _ if ["+++ ", "--- ", "diff "].iter().any(|head| line.starts_with(head)) => {
            Style::new().bold()
        }
        Some(b'+') => Style::new().green(),
        Some(b'-') => Style::new().red(),
        Some(b'@') => Style::new().cyan(),
        _ => Style::new(),
    }
}

pub fn patch(patch: &str) -> Vec<Line<'static>> {
    if patch.is_empty() {
        return vec!["It changed no file.".dim().into()];
    }
    patch.lines().map(|line| Span::styled(line.to_owned(), patch_style(line)).into()).collect()
}

pub fn led_by(lead: impl Into<Span<'static>>, mut line: Line<'static>) -> Line<'static> {
    line.spans.insert(0, lead.into());
    line
}

pub fn choice(line: Line<'static>, is_chosen: bool) -> Line<'static> {
    if is_chosen { led_by("❯ ".cyan(), line).bold() } else { led_by("  ", line) }
}

pub fn dotted(parts: impl IntoIterator<Item = Span<'static>>) -> Line<'static> {
    parts.into_iter().flat_map(|part| [" · ".dim(), part]).skip(1).collect()
}

/// Code is left for the terminal to wrap, so that it can be copied with its own line ends.
pub fn for_scrollback(lines: &[Line], width: u16) -> Vec<Line<'static>> {
    let rows = |line: &Line| match line.style == markdown::CODE {
        true => vec![single(line)],
        false => wrap(std::slice::from_ref(line), width),
    };
    lines.iter().flat_map(rows).collect()
}

/// The last `most` rows. Lines before them are not laid out.
pub fn last(lines: &[Line], width: u16, most: usize) -> Vec<Line<'static>> {
    let mut rows = wrap(&lines[lines.len().saturating_sub(most)..], width);
    rows.split_off(rows.len().saturating_sub(most))
}

/// Breaks lines after a space where there is one, and drops no character.
pub fn wrap(lines: &[Line], width: u16) -> Vec<Line<'static>> {
    let (width, mut rows) = (usize::from(width), Vec::new());
    for line in lines {
        let spans: Vec<_> = line.iter().map(inert).collect();
        let (mut row, mut used) = (Vec::<(&str, Style)>::new(), 0);
        let hang = if line.style == markdown::CODE { 0 } else { hang(&spans).min(width / 4) };
        for glyph in spans.iter().flat_map(|span| span.styled_graphemes(line.style)) {
            let columns = Span::raw(glyph.symbol).width();
            while used + columns > width && row.len() > hang {
                let space = row.iter().rposition(|(symbol, _)| *symbol == " ");
                let space = space.filter(|at| *at > hang.max(row.len() / 2));
                let end = space.map_or(row.len(), |at| at + 1);
                rows.push(join(row.splice(..end, vec![(" ", Style::new()); hang])));
                used = row.iter().map(|(symbol, _)| Span::raw(*symbol).width()).sum();
            }
            row.push((glyph.symbol, glyph.style));
            used += columns;
        }
        rows.push(join(row.into_iter()));
    }
    rows
}

/// How far the later rows of a line are indented: to its text, past a mark such as a bullet.
fn hang(spans: &[Span]) -> usize {
    let mut characters = spans.iter().flat_map(|span| span.content.chars()).peekable();
    let indent = std::iter::from_fn(|| characters.next_if_eq(&' ')).count();
    let is_marked = characters.next().is_some_and(|mark| "•>│✓✗!?●○■→↶❯".contains(mark))
        && characters.next() == Some(' ');
    indent + 2 * usize::from(is_marked)
}

/// For a place that has one row.
pub fn cut(line: &Line, width: u16) -> Line<'static> {
    let (line, width) = (single(line), usize::from(width));
    if line.width() <= width {
        return line;
    }
    let mut used = 0;
    let kept = line.styled_graphemes(Style::new()).take_while(|glyph| {
        used += Span::raw(glyph.symbol).width();
        used < width
    });
    join(kept.map(|glyph| (glyph.symbol, glyph.style)).chain([("…", Style::new().dim())]))
}

fn single(line: &Line) -> Line<'static> {
    line.iter().map(inert).collect::<Line>().style(line.style)
}

fn inert(span: &Span) -> Span<'static> {
    Span::styled(printable(&span.content).replace('\t', "    ").replace('\n', "\\n"), span.style)
}

pub fn join<'a>(glyphs: impl Iterator<Item = (&'a str, Style)>) -> Line<'static> {
    let mut spans = Vec::<Span>::new();
    for (symbol, style) in glyphs {
        match spans.last_mut() {
            Some(last) if last.style == style => last.content.to_mut().push_str(symbol),
            _ => spans.push(Span::styled(symbol.to_owned(), style)),
        }
    }
    spans.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_fits_and_holds_only_text() {
        for (line, expected) in [
            ("one two three", &["one two ", "three"][..]),
            ("• one two three", &["• one two ", "  three"]),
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
