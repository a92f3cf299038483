//! What the reader has to say about a file, and on which line.

use coddy_config::text::clip;
use serde::Serialize;

use crate::definition::{Layout, line_in_toml};

/// Of one severity, for one file.
const MAX_FINDINGS: usize = 100;
const MAX_QUOTED_CHARS: usize = 80;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The file is skipped.
    Error,
    /// Something is dropped or will not work.
    Warning,
    /// A foreign spelling that works.
    Hint,
}

/// Its texts may quote an unapproved file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    /// In the file, from 1.
    pub line: usize,
    pub severity: Severity,
    pub message: String,
    /// The text on that line that it is about.
    pub token: Option<String>,
    /// The native spelling of `token`, where swapping them keeps the meaning exactly.
    pub replacement: Option<String>,
}

/// A diagnostic whose line has not been looked up.
#[derive(Debug)]
struct Finding {
    severity: Severity,
    /// As written. Empty for the file as a whole.
    key: String,
    token: String,
    problem: String,
    replacement: Option<String>,
    line: Option<usize>,
}

impl Finding {
    fn message(&self) -> String {
        if self.key.is_empty() {
            return self.problem.clone();
        }
        format!("{}: {}", clip(&self.key, MAX_QUOTED_CHARS).escape_debug(), self.problem)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Findings {
    list: Vec<Finding>,
    counts: [usize; 3],
}

/// A key of the frontmatter, or a word under it, that findings can be about.
pub(crate) struct Place<'a> {
    findings: &'a mut Findings,
    key: &'a str,
    token: &'a str,
    line: Option<usize>,
}

impl Findings {
    /// For a file that could not be read at all.
    pub fn of_error(cause: String) -> Self {
        let mut findings = Self::default();
        findings.at("").error(cause);
        findings
    }

    pub fn at<'a>(&'a mut self, key: &'a str) -> Place<'a> {
        Place { findings: self, key, token: key, line: None }
    }

    pub fn has_error(&self) -> bool {
        self.counts[Severity::Error as usize] > 0
    }

    pub fn messages(&self, severity: Severity) -> impl Iterator<Item = String> {
        self.list.iter().filter(move |each| each.severity == severity).map(Finding::message)
    }

    /// In the order of their lines in `file`.
    pub fn locate(self, file: &[u8]) -> Vec<Diagnostic> {
        if self.list.is_empty() {
            return Vec::new();
        }
        let file = str::from_utf8(file).unwrap_or_default();
        let layout = Layout::of(file).ok();
        let blocks = layout.as_ref().map(Layout::blocks).unwrap_or_default();
        let locate = |finding: Finding| {
            let block = blocks.iter().find(|block| block.key == Some(&finding.key));
            let block = block.or_else(|| blocks.iter().find(|block| block.means(&finding.key)));
            let exact = block.and_then(|block| block.line_of(&finding.token));
            let exact = exact.filter(|line| finding.line.is_none_or(|known| known == *line));
            let of_key = match layout {
                Some(_) => block.map(|block| block.line),
                None => line_in_toml(file, &finding.key),
            };
            Diagnostic {
                line: finding.line.or(exact).or(of_key).unwrap_or(1),
                severity: finding.severity,
                message: finding.message(),
                token: exact.map(|_| finding.token),
                replacement: exact.and(finding.replacement),
            }
        };
        let mut diagnostics: Vec<_> = self.list.into_iter().map(locate).collect();
        diagnostics.sort_by_key(|each| each.line);
        diagnostics
    }
}

impl<'a> Place<'a> {
    pub fn word(self, token: &'a str) -> Self {
        Self { token, ..self }
    }

    pub fn on_line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    pub fn error(self, problem: impl Into<String>) {
        self.add(Severity::Error, problem.into(), None);
    }

    pub fn warn(self, problem: impl Into<String>) {
        self.add(Severity::Warning, problem.into(), None);
    }

    pub fn hint(self, problem: impl Into<String>) {
        self.add(Severity::Hint, problem.into(), None);
    }

    /// Says that `native` means exactly the same, unless that is what was written.
    pub fn respell(self, native: &str) {
        if self.token != native {
            let problem = format!("{} is read as {native}", quoted(self.token));
            self.add(Severity::Hint, problem, Some(native.to_owned()));
        }
    }

    fn add(self, severity: Severity, mut problem: String, replacement: Option<String>) {
        let count = &mut self.findings.counts[severity as usize];
        *count += 1;
        if *count == MAX_FINDINGS {
            problem.push_str(&format!(" (only the first {MAX_FINDINGS} are shown)"));
        }
        if *count <= MAX_FINDINGS {
            let (key, token, line) = (self.key.to_owned(), self.token.to_owned(), self.line);
            self.findings.list.push(Finding { severity, key, token, problem, replacement, line });
        }
    }
}

/// Text from the file, made short and harmless for a message.
pub(crate) fn quoted(text: &str) -> String {
    format!("{:?}", clip(text, MAX_QUOTED_CHARS))
}
