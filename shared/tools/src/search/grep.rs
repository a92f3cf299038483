//! The `grep` tool: matching lines, in the order of their paths.

use std::io::{self, Read};
use std::path::Path;

use globset::GlobSet;
use grep_matcher::LineTerminator;
use grep_searcher::{BinaryDetection, SearcherBuilder};
use ignore::types::{Types, TypesBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use super::findings::{Findings, MAX_FINDINGS, with_notes};
use super::glob;
use super::hits::{self, Collector, OpenHit, Shape};
use super::query::Query;
use super::walk::{Entry, Walk};
use crate::arguments::invalid;
use crate::sandbox::open_unlinked;
use crate::target::Target;
use crate::workspace::is_secret;
use crate::{Capture, Context, Room, lenient};

/// A file with a longer line counts as unreadable.
const MAX_LINE_BYTES: usize = 64 * 1024 * 1024;
/// On each side of a match.
const MAX_CONTEXT_LINES: u64 = 500;
const MAX_SECRETS_NAMED: usize = 10;

/// Search files for a regex, ignoring case by default. path is a file or folder; glob (*.rs) picks
/// files. Skips git-ignored files.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(extend("unlisted" = ["keep", "before", "after", "ignore_case", "literal", "multiline", "type", "offset", "names_only", "line_numbers"]))]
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
    #[serde(default, deserialize_with = "lenient::number")]
    #[schemars(extend("aliases" = ["-C", "context_lines"]))]
    context: Option<u64>,
    #[serde(default, deserialize_with = "lenient::text")]
    #[schemars(extend("enum" = ["content", "files", "count"], "aliases" = ["mode"]))]
    output_mode: Option<String>,
    #[serde(default, deserialize_with = "lenient::number")]
    #[schemars(extend("aliases" = ["-B", "before_context", "context_before"]))]
    before: Option<u64>,
    #[serde(default, deserialize_with = "lenient::number")]
    #[schemars(extend("aliases" = ["-A", "after_context", "context_after"]))]
    after: Option<u64>,
    #[serde(default, deserialize_with = "lenient::flag")]
    #[schemars(extend("aliases" = ["-i", "case_insensitive"]))]
    ignore_case: Option<bool>,
    #[serde(default, deserialize_with = "lenient::flag")]
    #[schemars(extend("aliases" = ["-F", "fixed_strings"]))]
    literal: Option<bool>,
    #[serde(default, deserialize_with = "lenient::flag")]
    multiline: Option<bool>,
    #[serde(default, rename = "type", deserialize_with = "lenient::text")]
    file_type: Option<String>,
    #[serde(default, deserialize_with = "lenient::number")]
    offset: Option<u64>,
    #[serde(default, deserialize_with = "lenient::flag")]
    #[schemars(extend("aliases" = ["-l", "files_only", "files_with_matches"]))]
    names_only: Option<bool>,
    // Lines are always numbered.
    #[serde(default, rename = "line_numbers", deserialize_with = "lenient::flag")]
    #[schemars(extend("aliases" = ["-n"]))]
    _line_numbers: Option<bool>,
}

impl Grep {
    pub(crate) fn run(self, start: &Target, context: &Context) -> Result<String, String> {
        let Query { regex, spans_lines, flaw } = self.query()?;
        let filter = self.glob.as_deref().filter(|glob| !glob.is_empty());
        let filter = &filter.map(Filter::new).transpose()?;
        let types = &self.file_type.as_deref().map(types).transpose()?;
        let shape = self.shape()?;
        let (before, after) = if shape == Shape::Passages { self.around() } else { (0, 0) };
        start.existing()?;
        // The bound is on lines, so that context takes no more memory.
        let bound = MAX_FINDINGS / (1 + before + after);
        let skipped = self.offset.unwrap_or(0) as usize;
        let findings = Findings::new(match self.max_results {
            None | Some(0) => bound,
            Some(most) => bound.min(skipped.saturating_add(most as usize)),
        });
        let secrets = Findings::new(MAX_SECRETS_NAMED);
        let missed = Walk::new(&start.path, context).run(|| {
            // A copy has its own cache, which threads would otherwise contend for.
            let (regex, findings, secrets) = (regex.clone(), &findings, &secrets);
            let mut searcher = SearcherBuilder::new()
                .line_terminator(LineTerminator::crlf())
                .binary_detection(BinaryDetection::quit(0))
                .line_number(matches!(shape, Shape::Lines | Shape::Passages))
                .before_context(before)
                .after_context(after)
                .multi_line(spans_lines)
                .heap_limit(Some(MAX_LINE_BYTES))
                .build();
            move |entry| {
                if !entry.is_file || filter.as_ref().is_some_and(|f| !f.admits(entry, context)) {
                    return Ok(());
                }
                if types.as_ref().is_some_and(|it| !it.matched(entry.path, false).is_whitelist()) {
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
                let (regex, open) = (&regex, OpenHit::default());
                let sink = Collector { entry, shape, regex, findings, context, open };
                searcher.search_reader(regex, file, sink)
            }
        })?;
        let (found, has_more) = findings.into_sorted();
        let is_plain_text = flaw.is_some();
        if let Some(flaw) = flaw.filter(|_| found.is_empty()) {
            return Err(flaw);
        }
        let page = found.get(skipped..).unwrap_or_default();
        let text = match (page, found.len()) {
            (_, 0) => "No matches.".into(),
            ([], count) => format!("`offset` is past these {count} results."),
            _ => hits::write(page, shape, !has_more && skipped == 0, context),
        };
        let limits = &context.config.tools.output_limits;
        let mut room = Room::for_text(limits.grep, context).within(limits.grep_bytes);
        if shape == Shape::Passages {
            // The end would lack the name of its file.
            room = room.keeping_the_start();
        }
        let shown = Capture::in_room(room, context).cut(&text);
        let mut report = with_notes(&shown, has_more.then_some(found.len()), missed);
        if is_plain_text {
            report += "\n[The pattern is no valid regex, so it was taken as plain text.]";
        }
        Ok(match secrets.in_one_line().as_str() {
            "" => report,
            names => format!(
                "{report}\n[Not searched, since they hold secrets: {names}. Reading one asks the user.]"
            ),
        })
    }

    fn shape(&self) -> Result<Shape, String> {
        match self.output_mode.as_deref().map(str::to_ascii_lowercase).as_deref() {
            Some("count" | "counts" | "count_matches") => Ok(Shape::Counts),
            Some("files" | "files_with_matches" | "files_only" | "paths") => Ok(Shape::Files),
            None | Some("content" | "lines") if self.names_only == Some(true) => Ok(Shape::Files),
            None | Some("content" | "lines") if self.around() == (0, 0) => Ok(Shape::Lines),
            None | Some("content" | "lines") => Ok(Shape::Passages),
            Some(_) => Err(invalid("grep", "`output_mode` is content, files or count")),
        }
    }

    /// The lines of context before and after a match. Models fill unused numbers with 0.
    fn around(&self) -> (usize, usize) {
        let side = |lines: Option<u64>| {
            let lines = lines.filter(|&lines| lines > 0).or(self.context);
            lines.unwrap_or(0).min(MAX_CONTEXT_LINES) as usize
        };
        (side(self.before), side(self.after))
    }

    fn query(&self) -> Result<Query, String> {
        let minds_case = self.case_sensitive.or(self.ignore_case.map(|ignores| !ignores));
        let (is_literal, is_multiline) = (self.literal == Some(true), self.multiline == Some(true));
        Query::new(&self.pattern, minds_case == Some(true), is_literal, is_multiline)
    }
}

/// The files that ripgrep means by a `type` such as `rust` or `py`.
fn types(name: &str) -> Result<Types, String> {
    let types = TypesBuilder::new().add_defaults().select(&name.to_ascii_lowercase()).build();
    types.map_err(|error| invalid("grep", &format!("`type`: {error}; use `glob`, such as *.rs")))
}

/// The `glob` argument. A leading `!` turns it round.
struct Filter {
    matcher: GlobSet,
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

/// Lets a cancel end the search in the middle of a huge file.
struct Cancellable<'a, R>(R, &'a Context);

impl<R: Read> Read for Cancellable<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.check_cancelled().map_err(io::Error::other)?;
        self.0.read(buffer)
    }
}
