//! What a command prints. Nothing that comes from a file can drive the terminal or forge a line.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::mem;
use std::process::ExitCode;

use clap::builder::styling::{AnsiColor, Style};
use coddy_config::{Env, text};
use serde::Serialize;

use crate::Failure;

const COLUMN_GAP: usize = 2;

/// What a piece of text means, which a terminal shows as colour.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Tone {
    #[default]
    Plain,
    Heading,
    Good,
    Notice,
    Bad,
}

/// One line of text, or one cell of a table. Strings convert to a plain one.
pub struct Span {
    tone: Tone,
    text: String,
}

impl Tone {
    pub fn of(self, text: impl AsRef<str>) -> Span {
        let text = text::printable(text.as_ref()).replace('\n', "\\n").replace('\t', "\\t");
        Span { tone: self, text }
    }

    fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Heading => Style::new().bold(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Notice => AnsiColor::Yellow.on_default(),
            Self::Bad => AnsiColor::Red.on_default(),
        }
    }
}

impl<T: AsRef<str>> From<T> for Span {
    fn from(text: T) -> Self {
        Tone::Plain.of(text)
    }
}

/// Output is gathered and printed at the end, so a closed pipe cannot cut the work short.
pub struct Report {
    is_json: bool,
    has_colour: bool,
    stdout: String,
    stderr: String,
    /// The command has a result to show, and still ends with this exit code.
    pub(crate) failure: Option<Failure>,
}

impl Report {
    pub fn new(is_json: bool, env: &Env) -> Self {
        let has_colour = io::stdout().is_terminal()
            && env.get("NO_COLOR").is_none_or(str::is_empty)
            && env.get("TERM") != Some("dumb");
        Self { is_json, has_colour, stdout: String::new(), stderr: String::new(), failure: None }
    }

    /// The result of a command, once: as the JSON document under `--json`, else through `render`.
    pub fn show<T: Serialize>(
        &mut self,
        result: &T,
        render: impl FnOnce(&T, &mut Self),
    ) -> anyhow::Result<()> {
        if self.is_json {
            self.stdout = printable_json(&serde_json::to_string_pretty(result)?) + "\n";
        } else {
            render(result, self);
        }
        Ok(())
    }

    pub fn is_json(&self) -> bool {
        self.is_json
    }

    pub fn line(&mut self, line: impl Into<Span>) {
        self.span(&line.into());
        self.stdout.push('\n');
    }

    /// A line of values with tabs between them, for `cut` and its kin.
    pub fn fields<const N: usize>(&mut self, fields: [&str; N]) {
        self.stdout += &(fields.map(|field| Span::from(field).text).join("\t") + "\n");
    }

    /// Text of many lines that is the command's whole output.
    pub fn document(&mut self, document: &str) {
        self.stdout += &text::printable(document);
    }

    /// Text of many lines, each behind a mark, so that none can pass for the command's own.
    pub fn quote(&mut self, text: &str) {
        text.lines().for_each(|line| self.quoted_line(Tone::Plain, '|', line));
    }

    pub(crate) fn quoted_line(&mut self, tone: Tone, mark: char, line: &str) {
        self.line(
            tone.of(format!("  {mark} {}", line.replace('\t', "    ")).trim_end_matches(' ')),
        );
    }

    pub fn warn(&mut self, warning: impl Into<Span>) {
        self.stderr.extend(["warning: ", &warning.into().text, "\n"]);
    }

    pub fn warn_each(&mut self, warnings: impl IntoIterator<Item = impl Into<Span>>) {
        for warning in warnings {
            self.warn(warning);
        }
    }

    /// Without rows, not even the header is shown.
    pub fn table<const N: usize>(
        &mut self,
        header: [&str; N],
        rows: impl Iterator<Item = [impl Into<Span>; N]>,
    ) {
        let mut table = vec![header.map(|title| Tone::Heading.of(title))];
        table.extend(rows.map(|row| row.map(Into::into)));
        if table.len() == 1 {
            return;
        }
        let widths: [usize; N] = std::array::from_fn(|column| {
            table.iter().map(|row| row[column].text.chars().count()).max().unwrap_or(0)
        });
        for row in table {
            for (cell, width) in row.iter().zip(widths) {
                self.span(cell);
                let padding = width + COLUMN_GAP - cell.text.chars().count();
                self.stdout.extend(std::iter::repeat_n(' ', padding));
            }
            self.stdout.truncate(self.stdout.trim_end_matches(' ').len());
            self.stdout.push('\n');
        }
    }

    /// Prints what was gathered so far. A reader that has gone is no error.
    pub fn flush(&mut self) -> io::Result<()> {
        print(io::stdout(), &mem::take(&mut self.stdout))?;
        print(io::stderr(), &mem::take(&mut self.stderr))
    }

    /// Prints at once, for a command that has no more to do when its reader has gone.
    pub fn stream(&self, piece: &str) -> io::Result<()> {
        let mut stdout = io::stdout();
        stdout.write_all(text::printable(piece).as_bytes()).and_then(|()| stdout.flush())
    }

    pub fn exit_code(&self) -> ExitCode {
        self.failure.map_or(ExitCode::SUCCESS, |failure| failure.exit_code().into())
    }

    fn span(&mut self, span: &Span) {
        if self.has_colour {
            let style = span.tone.style();
            self.stdout += &format!("{style}{}{style:#}", span.text);
        } else {
            self.stdout += &span.text;
        }
    }
}

fn print(mut stream: impl Write, text: &str) -> io::Result<()> {
    match stream.write_all(text.as_bytes()).and_then(|()| stream.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// The same document, with `\u` escapes for the deceptive characters that JSON leaves bare.
pub(crate) fn printable_json(json: &str) -> String {
    let is_safe = |text: &str| matches!(text::printable(text), Cow::Borrowed(_));
    if is_safe(json) {
        return json.to_owned();
    }
    let mut escaped = String::new();
    for character in json.split_inclusive(|_| true) {
        if is_safe(character) {
            escaped += character;
        } else {
            escaped.extend(character.encode_utf16().map(|unit| format!("\\u{unit:04x}")));
        }
    }
    escaped
}
