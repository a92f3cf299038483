//! The `grep` tool: matching lines, in the order of their paths.

use std::io::{self, Read};
use std::path::Path;

use coddy_config::text::clip;
use globset::GlobMatcher;
use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::sinks::Lossy;
use grep_searcher::{BinaryDetection, SearcherBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use super::findings::{Findings, MAX_FINDINGS};
use super::glob;
use super::walk::{Entry, Walk};
use crate::arguments::invalid;
use crate::sandbox::open_unlinked;
use crate::target::Target;
use crate::workspace::is_secret;
use crate::{Context, lenient};

/// A file with a longer line counts as unreadable.
const MAX_LINE_BYTES: usize = 64 * 1024 * 1024;
const MAX_SHOWN_CHARS: usize = 400;
/// How much of a long line is shown before its match.
const LEAD_BYTES: usize = 100;
const MAX_SECRETS_NAMED: usize = 10;

/// Search file contents for a regex, ignoring case by default. Gives file:line:text. path is a file
/// or folder; glob (*.rs) picks files. Skips git-ignored files.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(extend("unlisted" = ["keep"]))]
pub struct Grep {
    #[schemars(extend("aliases" = ["regex"]))]
    pub pattern: String,
    #[schemars(extend("aliases" = super::PATH_ALIASES))]
    pub(crate) path: Option<String>,
    #[schemars(extend("aliases" = ["include", "include_pattern"]))]
    glob: Option<String>,
    #[serde(default, deserialize_with = "lenient::flag")]
    case_sensitive: Option<bool>,
    #[serde(default, deserialize_with = "lenient::number")]
    #[schemars(extend("aliases" = ["head_limit", "limit"]))]
    max_results: Option<u64>,
}

impl Grep {
    pub(crate) fn run(self, start: &Target, context: &Context) -> Result<String, String> {
        let regex = self.regex()?;
        let filter = self.glob.as_deref().filter(|glob| !glob.is_empty());
        let filter = &filter.map(Filter::new).transpose()?;
        start.existing()?;
        let findings = Findings::new(match self.max_results {
            None | Some(0) => MAX_FINDINGS,
            Some(most) => most.min(MAX_FINDINGS as u64) as usize,
        });
        let secrets = Findings::new(MAX_SECRETS_NAMED);
        let missed = Walk::new(&start.path, context).run(|| {
            // A copy has its own cache, which threads would otherwise contend for.
            let (regex, findings, secrets) = (regex.clone(), &findings, &secrets);
            let mut searcher = SearcherBuilder::new()
                .line_terminator(LineTerminator::crlf())
                .binary_detection(BinaryDetection::quit(0))
                .heap_limit(Some(MAX_LINE_BYTES))
                .build();
            move |entry| {
                if !entry.is_file || filter.as_ref().is_some_and(|f| !f.admits(entry, context)) {
                    return Ok(());
                }
                // A file that the search starts at has been asked about.
                let is_guarded = !context.unguarded && entry.path != start.path;
                let holds_secrets = |path: &Path| is_secret(&context.workspace.on_disk(path));
                if is_guarded
                    && (holds_secrets(entry.path)
                        || entry.link.as_deref().is_some_and(holds_secrets))
                {
                    secrets.offer(context.workspace.shown(entry.path));
                    return Ok(());
                }
                let file = open_unlinked(&context.workspace.on_disk(entry.resolved()))?;
                let file = Cancellable(file, context);
                let sink = Lossy(|number, line| {
                    let path = entry.path.as_os_str().to_owned();
                    Ok(findings.offer((path, number, excerpt(line, &regex, context))))
                });
                searcher.search_reader(&regex, file, sink)
            }
        })?;
        let max_lines = context.config.tools.output_limits.grep;
        let report =
            findings.report("No matches.", missed, max_lines, context, |(path, number, text)| {
                format!("{}:{number}:{text}", context.workspace.shown(Path::new(path)))
            });
        Ok(match secrets.in_one_line().as_str() {
            "" => report,
            names => format!(
                "{report}\n[Not searched, since they hold secrets: {names}. Reading one asks the user.]"
            ),
        })
    }

    fn regex(&self) -> Result<RegexMatcher, String> {
        let mut builder = RegexMatcherBuilder::new();
        builder.case_insensitive(self.case_sensitive != Some(true)).multi_line(true).crlf(true);
        builder.build(&self.pattern).map_err(|error| {
            format!(
                "`pattern` is not a usable regex. It is matched within one line, and a literal ( \
                 [ {{ . * + ? needs a backslash.\n{error}"
            )
        })
    }
}

/// The `glob` argument. A leading `!` turns it round.
struct Filter {
    matcher: GlobMatcher,
    excludes: bool,
}

impl Filter {
    fn new(glob: &str) -> Result<Self, String> {
        let pattern = glob.trim_start_matches('!');
        let matcher = glob::matcher(pattern.trim_start_matches("./"), pattern.contains('/'))
            .map_err(|error| invalid("grep", &format!("`glob`: {error}")))?;
        Ok(Self { matcher, excludes: glob.starts_with('!') })
    }

    /// Models write it from the start of the search as often as from the root.
    fn admits(&self, entry: &Entry<'_>, context: &Context) -> bool {
        let matches = self.matcher.is_match(entry.relative)
            || self.matcher.is_match(context.workspace.relative(entry.path));
        matches != self.excludes
    }
}

/// The line, or the part of a long one that holds the match. It is redacted before it is cut.
fn excerpt(line: &str, regex: &RegexMatcher, context: &Context) -> String {
    let line = context.config.secrets.redact(line.trim_end_matches(['\r', '\n']));
    if line.len() <= MAX_SHOWN_CHARS {
        return line.into_owned();
    }
    let found = regex.find(line.as_bytes()).ok().flatten().map_or(0, |found| found.start());
    let start = line.floor_char_boundary(found.saturating_sub(LEAD_BYTES));
    format!("{}{}", if start > 0 { "…" } else { "" }, clip(&line[start..], MAX_SHOWN_CHARS))
}

/// Lets a cancel end the search in the middle of a huge file.
struct Cancellable<'a, R>(R, &'a Context);

impl<R: Read> Read for Cancellable<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.check_cancelled().map_err(io::Error::other)?;
        self.0.read(buffer)
    }
}
