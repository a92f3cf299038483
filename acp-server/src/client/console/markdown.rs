//! Markdown as styled lines. Half a document is a document too, so it can be shown as it streams.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};

use super::rows::patch_style;

/// The style of a whole line in a block of code.
pub const CODE: Style = Style::new().cyan();

#[derive(Default)]
struct Writer {
    lines: Vec<Line<'static>>,
    line: Vec<Span<'static>>,
    /// One for each open tag.
    styles: Vec<Style>,
    /// What the open quotes and items put before a line. An item's mark is used once.
    margins: Vec<String>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    links: Vec<String>,
    /// The rows of the open table.
    table: Vec<Vec<Line<'static>>>,
    /// That of the open block of code.
    language: Option<String>,
}

pub fn lines(markdown: &str) -> Vec<Line<'static>> {
    let mut writer = Writer::default();
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(tag) => writer.open(tag),
            Event::End(tag) => writer.close(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => writer.write(&text),
            Event::Code(code) => writer.line.push(code.to_string().cyan()),
            Event::SoftBreak | Event::HardBreak => writer.end_line(),
            Event::Rule => {
                writer.start_block();
                writer.write("───\n");
            }
            _ => {}
        }
    }
    writer.flush();
    writer.lines
}

/// How much of a text that is still being written is in blocks that have ended.
pub fn finished_bytes(markdown: &str) -> usize {
    let line_start = |before: usize| markdown[..before].rfind('\n').map_or(0, |end| end + 1);
    let whole_lines = &markdown[..line_start(markdown.len())];
    let (mut depth, mut last_block) = (0_usize, 0);
    for (event, range) in Parser::new_ext(whole_lines, Options::ENABLE_TABLES).into_offset_iter() {
        if depth == 0 {
            last_block = range.start;
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    line_start(last_block)
}

/// A title, on one line.
pub fn inline(markdown: &str) -> Line<'static> {
    lines(markdown).into_iter().flatten().collect()
}

impl Writer {
    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn open(&mut self, tag: Tag) {
        let style = self.style();
        self.styles.push(match tag {
            Tag::Heading { .. } | Tag::Strong | Tag::TableHead => style.bold(),
            Tag::Emphasis => style.italic(),
            Tag::Link { .. } => style.underlined(),
            _ => style,
        });
        match tag {
            Tag::Paragraph | Tag::Heading { .. } | Tag::HtmlBlock | Tag::Table(_) => {
                self.start_block()
            }
            Tag::CodeBlock(kind) => {
                self.start_block();
                self.language = Some(match kind {
                    CodeBlockKind::Fenced(language) => language.to_string(),
                    CodeBlockKind::Indented => String::new(),
                });
            }
            Tag::BlockQuote(_) => {
                self.start_block();
                self.margins.push("│ ".into());
            }
            Tag::List(first) => {
                self.start_block();
                self.lists.push(first);
            }
            Tag::Item => {
                let number = self.lists.last_mut().and_then(Option::as_mut);
                let number = number.map(|next| std::mem::replace(next, *next + 1));
                self.margins.push(number.map_or("• ".into(), |number| format!("{number}. ")));
            }
            Tag::TableHead | Tag::TableRow => self.table.push(Vec::new()),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push(dest_url.to_string());
            }
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Item | TagEnd::BlockQuote(_) => {
                self.flush();
                self.margins.pop();
            }
            TagEnd::CodeBlock => {
                self.flush();
                self.language = None;
            }
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::Link | TagEnd::Image => {
                let label = self.line.last().map(|span| &span.content);
                let target = self.links.pop().filter(|url| label.is_none_or(|label| label != url));
                self.line.extend(target.map(|url| format!(" ({url})").dim()));
            }
            TagEnd::TableCell => {
                if let Some(row) = self.table.last_mut() {
                    row.push(std::mem::take(&mut self.line).into());
                }
            }
            TagEnd::Table => self.end_table(),
            _ => {}
        }
    }

    fn end_table(&mut self) {
        let table = std::mem::take(&mut self.table);
        let widest = |at| table.iter().filter_map(|row| row.get(at)).map(Line::width).max();
        let widths: Vec<_> = (0..).map_while(widest).collect();
        for row in table {
            for (cell, width) in row.into_iter().zip(&widths) {
                let gap = " ".repeat(width - cell.width() + 2);
                self.line.extend(cell.into_iter().chain([gap.into()]));
            }
            self.line.pop();
            self.end_line();
        }
    }

    fn write(&mut self, text: &str) {
        for piece in text.split_inclusive('\n') {
            let style = match self.language.as_deref() {
                Some("diff") => Style::new().fg(Color::Reset).patch(patch_style(piece)),
                _ => self.style(),
            };
            self.line.push(Span::styled(piece.trim_end_matches('\n').to_owned(), style));
            if piece.ends_with('\n') {
                self.end_line();
            }
        }
    }

    fn start_block(&mut self) {
        self.flush();
        if self.margins.is_empty() && !self.lines.is_empty() {
            self.lines.push(Line::default());
        }
    }

    fn flush(&mut self) {
        if !self.line.is_empty() {
            self.end_line();
        }
    }

    fn end_line(&mut self) {
        let margin = self.margins.concat().into();
        let line: Line = [margin].into_iter().chain(self.line.drain(..)).collect();
        self.lines.push(if self.language.is_some() { line.style(CODE) } else { line });
        for margin in self.margins.iter_mut().filter(|margin| *margin != "│ ") {
            *margin = " ".repeat(margin.chars().count());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_block_that_another_follows_is_finished() {
        for (finished, open) in [
            ("", "one\n\ntw"),
            ("one\n\n", "two\n"),
            ("one\n\n", "```\na\n\nb\n"),
            ("", "- a\n\n  b\n\n- c\n"),
            ("# é\n\n", "    code\n"),
        ] {
            assert_eq!(finished_bytes(&format!("{finished}{open}")), finished.len(), "{open}");
        }
    }

    #[test]
    fn markup_becomes_layout() {
        for (markdown, expected) in [
            ("# Title\nSome **bold** `code`", "Title\n\nSome bold code"),
            ("1. a\n   - b\n2. c", "1. a\n   • b\n2. c"),
            ("> a\n> b", "│ a\n│ b"),
            ("```sh\n  a *b*\n\nunclosed", "  a *b*\n\nunclosed"),
            ("[a](http://b) <http://c>", "a (http://b) http://c"),
            ("Vec<T> <b>", "Vec<T> <b>"),
            ("|a|b|\n|-|-|\n|long|c|", "a     b\nlong  c"),
        ] {
            let shown: Vec<_> = lines(markdown).iter().map(Line::to_string).collect();
            assert_eq!(shown.join("\n"), expected);
        }
    }
}
