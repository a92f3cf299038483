//! The `glob` tool: files by name, newest first.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use schemars::JsonSchema;
use serde::Deserialize;

use super::findings::{Findings, MAX_FINDINGS};
use super::nearby;
use super::walk::{Entry, Missed, Walk};
use crate::Context;
use crate::arguments::invalid;
use crate::target::Target;

const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];
/// For a script.
const MAX_LISTED: usize = 50_000;
const NOTHING: &str = "No files match.";

/// Find files by name, newest first, under the folder path. Patterns: *.rs (any depth),
/// src/**/*.{ts,tsx}. Skips git-ignored files.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Glob {
    #[schemars(extend("aliases" = ["glob_pattern"]))]
    pub pattern: String,
    #[schemars(extend("aliases" = super::PATH_ALIASES))]
    path: Option<String>,
    /// Whether the pattern named a folder, and so does not match at any depth.
    #[serde(skip)]
    is_anchored: bool,
}

impl Glob {
    /// Moves the folders that the pattern starts with to the end of the path. That is then judged,
    /// and the rest is only matched against what lies under it, so no pattern can lead elsewhere.
    pub(crate) fn narrow(&mut self) -> Result<PathBuf, String> {
        let literal = self.pattern.split(WILDCARDS).next().unwrap_or_default();
        let (folders, rest) = self.pattern.split_at(literal.rfind('/').map_or(0, |at| at + 1));
        if rest.split('/').any(|part| part == "..") {
            return Err(invalid("glob", "`pattern`: `..` can only come before the wildcards"));
        }
        let base = self.path.as_deref().filter(|_| !folders.starts_with("~/"));
        let start = Path::new(base.unwrap_or_default()).join(folders);
        self.is_anchored = self.pattern.contains('/');
        self.pattern = if rest.is_empty() { "**" } else { rest }.into();
        Ok(start)
    }

    pub(crate) fn run(self, start: &Target, context: &Context) -> Result<String, String> {
        let matcher = self.matcher()?;
        let near_miss = || {
            let help = nearby::for_glob(&self.pattern, self.is_anchored, start, context)?;
            Some(format!("{NOTHING} {help}"))
        };
        let Some(metadata) = start.metadata()? else {
            let help = near_miss().or_else(|| nearby::for_path(start, context));
            return Err(help.unwrap_or_else(|| start.missing()));
        };
        if !metadata.is_dir() {
            return Err(format!("{} is a file. Give a folder to search in.", start.shown));
        }
        let findings = Findings::new(MAX_FINDINGS);
        let missed = self.walk(&matcher, start, context, |entry| {
            let modified = context.workspace.on_disk(entry.resolved()).metadata()?.modified()?;
            let path = entry.path.as_os_str().to_owned();
            findings.offer((entry.is_installed(), Reverse(modified), path));
            Ok(())
        })?;
        let max_lines = context.config.tools.output_limits.glob;
        let report = findings.report(NOTHING, missed, max_lines, context, |(.., path)| {
            context.workspace.shown(Path::new(path))
        });
        let helped = report.strip_prefix(NOTHING).and_then(|notes| Some(near_miss()? + notes));
        Ok(helped.unwrap_or(report))
    }

    /// Every match, sorted. A script would take a part of them for all, so that is an error.
    pub(crate) fn list(self, start: &Target, context: &Context) -> Result<Vec<String>, String> {
        let (matcher, findings) = (self.matcher()?, Findings::new(MAX_LISTED));
        if !start.metadata()?.is_some_and(|metadata| metadata.is_dir()) {
            return Ok(Vec::new());
        }
        let missed = self.walk(&matcher, start, context, |entry| {
            entry.path.to_str().ok_or(std::io::ErrorKind::InvalidFilename)?;
            findings.offer(context.workspace.shown(entry.path));
            Ok(())
        })?;
        match (findings.into_sorted(), missed.unreadable) {
            ((paths, false), 0) => Ok(paths),
            ((_, true), _) => {
                Err(format!("more than the limit of {MAX_LISTED} files match; narrow the pattern"))
            }
            (_, count) => Err(format!(
                "the list would be incomplete: {count} files or folders under {} cannot be read, \
                 or have a name that is not UTF-8; narrow the pattern",
                start.shown
            )),
        }
    }

    fn matcher(&self) -> Result<GlobSet, String> {
        matcher(&self.pattern, self.is_anchored)
            .map_err(|error| invalid("glob", &format!("`pattern`: {error}")))
    }

    /// Visits the files that match.
    fn walk(
        &self,
        matcher: &GlobSet,
        start: &Target,
        context: &Context,
        visit: impl Fn(&Entry<'_>) -> std::io::Result<()> + Sync,
    ) -> Result<Missed, String> {
        let mut walk = Walk::new(&start.path, context);
        if self.is_anchored && !self.pattern.contains("**") {
            walk.max_depth = Some(self.pattern.split('/').count());
        }
        // Judging a path costs more than matching it, so plain files are matched first.
        let (early, root) = (matcher.clone(), start.on_disk.clone());
        walk.options.filter_entry(move |found| {
            !found.file_type().is_some_and(|kind| kind.is_file())
                || found.path().strip_prefix(&root).is_ok_and(|path| early.is_match(path))
        });
        walk.run(|| {
            |entry| {
                if entry.is_file && matcher.is_match(entry.relative) {
                    visit(entry)?;
                }
                Ok(())
            }
        })
    }
}

/// `*` stays within one name. A pattern that is not anchored matches at any depth.
pub fn matcher(pattern: &str, is_anchored: bool) -> Result<GlobSet, globset::Error> {
    compile(&if is_anchored { pattern.to_owned() } else { format!("**/{pattern}") }, false)
}

/// Web frameworks name folders `[id]`, so brackets also stand for themselves.
pub(super) fn compile(pattern: &str, ignores_case: bool) -> Result<GlobSet, globset::Error> {
    let build = |pattern: &str| {
        GlobBuilder::new(pattern).literal_separator(true).case_insensitive(ignores_case).build()
    };
    let escape = |letter| match letter {
        '[' | ']' => format!("[{letter}]"),
        _ => letter.to_string(),
    };
    let has_brackets = pattern.contains('[') && pattern.contains(']');
    let literal = has_brackets.then(|| build(&String::from_iter(pattern.chars().map(escape))));
    match (build(pattern), literal.and_then(Result::ok)) {
        (Err(error), None) => Err(error),
        (glob, literal) => GlobSet::new(glob.into_iter().chain(literal)),
    }
}
