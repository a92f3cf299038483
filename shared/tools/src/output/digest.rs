//! What a model needs of a command's long output: how it began, what failed, and how it ended.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use coddy_config::Secrets;
use coddy_config::text::plain;
use regex::Regex;

use super::Limits;
use super::wrap::saved_lines;

const MAX_LINE_BYTES: usize = 1_000;
const MAX_FAILURE_LINE_BYTES: usize = 300;
/// They hold the place, and the values that differ.
const LINES_AFTER_A_CAUSE: usize = 4;

/// Lines that say why something failed, as compilers and test runners write them.
static CAUSE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?-u:\b(?i:error|fatal|panic)(\[\w+\]| [A-Z]+\d+)?:)|(Error|Exception)( \[[A-Z_]+\])?(:|$)",
        r"|panicked at|^Traceback |^_{3,} .+ _{3,}$|^> {3,}[^ ]|^E +assert|^ *(--- FAIL|not ok |● )",
        r"|Segmentation fault|core dumped|undefined reference|^npm (ERR!|error) |^CONFLICT \(",
    ))
    .ok()
});
/// Lines that only say that it did.
static VERDICT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?-u:\b(FAIL|FAILED|FAILURE|ERROR|FATAL|[1-9]\d* (failed|failing))\b)|[✗✘✖✕]",
        r"|(?i-u:warning:|\bfailed (to|with)\b)|: \*\*\* |^ *\d+:\d+ +error ",
        r"|command not found|No such file or directory|Permission denied",
    ))
    .ok()
});

pub(super) struct Digest<'a> {
    pub limits: Limits,
    pub secrets: &'a Secrets,
}

/// Lines as they are shown, and how many bytes of the output they stand for.
#[derive(Default)]
struct Taken {
    lines: Vec<String>,
    covered: usize,
}

impl Digest<'_> {
    /// `end` is given if `start` is not all of the output. `note` tells where all of it is, given
    /// the part before the cut.
    pub fn of(&self, start: &str, end: Option<&str>, note: impl Fn(&str) -> String) -> String {
        let Limits { lines, bytes } = self.limits;
        let all = self.take(start.split_inclusive('\n'), lines, bytes);
        if end.is_none() && all.covered == start.len() {
            let (text, raw) = (all.lines.concat(), start.split_inclusive('\n'));
            let uncut =
                raw.zip(&all.lines).take_while(|(raw, shown)| plain(raw, self.secrets) == **shown);
            let before = &start[..uncut.map(|(raw, _)| raw.len()).sum()];
            // It may have been too long only with its colours.
            if before.len() == start.len() {
                return text;
            }
            return format!("[Long lines are cut. {}.]\n{text}", note(before));
        }
        let head = self.take(start.split_inclusive('\n'), lines / 8, bytes / 8);
        let (before, rest) = start.split_at(head.covered);
        let last_first = end.unwrap_or(rest).split_inclusive('\n').rev();
        let mut tail = self.take(last_first, lines.div_ceil(2), bytes * 3 / 8);
        tail.lines.reverse();
        let middle = if end.is_some() { rest } else { &rest[..rest.len() - tail.covered] };
        let mut text = head.lines.concat();
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text += &format!("[Output cut here. {}.]\n", note(before));
        if end.is_some() {
            let last = saved_lines(start);
            text += &format!("[Cut lines after line {last} were not searched for failures.]\n");
        }
        let failures = self.failures(middle, saved_lines(before) + 1);
        if !failures.is_empty() {
            text += &format!("[Cut lines that look like failures:]\n{failures}[The end:]\n");
        }
        text + &tail.lines.concat()
    }

    fn take<'t>(&self, from: impl Iterator<Item = &'t str>, lines: usize, room: usize) -> Taken {
        let (mut taken, mut used) = (Taken::default(), 0);
        for line in from.take(lines) {
            let shown = self.shortened(line, MAX_LINE_BYTES.min(room / 2));
            used += shown.len();
            if used > room {
                break;
            }
            taken.covered += line.len();
            taken.lines.push(shown);
        }
        taken
    }

    /// Cleaned before it is cut, so that no secret is cut in two.
    fn shortened(&self, line: &str, width: usize) -> String {
        let line = plain(line, self.secrets);
        if line.len() <= width {
            return line;
        }
        let from = line.floor_char_boundary(width * 2 / 3);
        let to = line.ceil_char_boundary(line.len() - width / 3);
        format!("{}[… {} bytes …]{}", &line[..from], to - from, &line[to..])
    }

    /// Numbered as in the saved file. The first causes come before any verdict, each once.
    fn failures(&self, text: &str, mut number: usize) -> String {
        let (Some(cause), Some(verdict)) = (&*CAUSE, &*VERDICT) else { return String::new() };
        let (most, room) = (self.limits.lines / 4, self.limits.bytes / 4);
        let (mut causes, mut verdicts) = (Vec::new(), Vec::new());
        let (mut known, mut following) = (HashSet::new(), 0);
        for raw in text.split_inclusive('\n') {
            let is_coloured = raw.contains('\x1b');
            let line = if is_coloured { Cow::Owned(plain(raw, self.secrets)) } else { raw.into() };
            let line = line.trim_end();
            if line.is_empty() || has_passed(line) {
                following = 0;
            } else if cause.is_match(line) && known.insert(raw) {
                following = LINES_AFTER_A_CAUSE;
                causes.push((number, raw));
            } else if following > 0 {
                following -= 1;
                causes.push((number, raw));
            } else if verdicts.len() < most && verdict.is_match(line) && known.insert(raw) {
                verdicts.push((number, raw));
            }
            if causes.len() >= most {
                break;
            }
            number += saved_lines(raw);
        }
        let (mut shown, mut used) = (BTreeMap::new(), 0);
        for (number, raw) in causes.into_iter().chain(verdicts).take(most) {
            let line = self.shortened(raw.trim_end(), MAX_FAILURE_LINE_BYTES);
            let line = format!("{number}: {line}\n");
            used += line.len();
            if used > room {
                break;
            }
            shown.insert(number, line);
        }
        shown.into_values().collect()
    }
}

/// The name of a test that passed may well speak of errors.
fn has_passed(line: &str) -> bool {
    line.contains(" PASSED")
        || line.ends_with("... ok")
        || line.trim_start().starts_with(['✓', '✔'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_not_searched_is_named() {
        let (limits, secrets) = (Limits { lines: 80, bytes: 8_000 }, &Secrets::default());
        let start = "step\n".repeat(200);
        let shown = |end| Digest { limits, secrets }.of(&start, end, |_| String::new());
        assert!(shown(Some("end")).contains("after line 200 were not searched for failures"));
        assert!(!shown(None).contains("not searched"));
    }

    #[test]
    fn failures_of_shells_builds_and_merges_outlast_the_cut() {
        let (limits, secrets) = (Limits { lines: 80, bytes: 8_000 }, &Secrets::default());
        for failure in [
            "run.sh: line 3:  812 Segmentation fault      ./a.out",
            "run.sh: line 3: cmake: command not found",
            "cp: cannot stat 'a': No such file or directory",
            "make[1]: *** [Makefile:4: a.o] Error 1",
            "main.c:(.text+0x5): undefined reference to `f'",
            "CONFLICT (content): Merge conflict in a.py",
            "npm error code ELIFECYCLE",
            "  12:5  error  'x' is not defined  no-undef",
            "Failed to compile.",
        ] {
            let output = format!("{0}{failure}\n{0}", "step\n".repeat(200));
            let shown = Digest { limits, secrets }.of(&output, None, |_| String::new());
            assert!(shown.contains(&format!("\n201: {failure}\n")), "{failure}");
        }
    }
}
