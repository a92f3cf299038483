//! How the evidence of a run is told, after the child's own words.

use std::fmt::Write;

use coddy_config::text::{clip, printable};
use coddy_store::{ChangedFile, Evidence, Sample, Verification};

const MAX_SUBJECT_CHARS: usize = 160;
const TAG: &str = "evidence";

/// The middle goes, since the end of a command line can decide its exit code.
pub(crate) fn shortened(subject: &str) -> String {
    let end = subject.char_indices().nth_back(MAX_SUBJECT_CHARS / 4).map_or(0, |(at, _)| at);
    format!("{}{}", clip(&subject[..end], MAX_SUBJECT_CHARS * 3 / 4), &subject[end..])
}

/// The block that follows a report, if there is anything to say. `closing` is its last line.
pub(crate) fn block(evidence: Option<&Evidence>, closing: &str) -> String {
    let text = match evidence.map(lines) {
        None if closing.is_empty() => return String::new(),
        None => closing.to_owned(),
        // This is enough to expose a child that claims work which it has not done.
        Some(lines) if lines.is_empty() => format!("No edit or command. {closing}"),
        Some(lines) => format!("Seen by coddy:\n{lines}{closing}"),
    };
    format!("<{TAG}>{}</{TAG}>", defused(&printable(text.trim_end())))
}

/// For a workflow, whose agents may be thousands.
pub(super) fn in_numbers(Evidence { files, refused, .. }: &Evidence) -> String {
    let (files, calls) = (files.count(), refused.count());
    let changed = (files > 0).then(|| format!("Files changed by file tools: {files}."));
    let last = refused.latest.last().map(|call| call.trim_end());
    let refused = last.map(|last| format!("Refused calls: {calls}, the last {last:?}."));
    Vec::from_iter(changed.into_iter().chain(refused)).join(" ")
}

fn lines(evidence: &Evidence) -> String {
    let Evidence { is_from_git, files, commands, failed_commands, refused, notes, .. } = evidence;
    let title = match (is_from_git, commands.is_empty()) {
        (true, _) => "Changed files, in its copy",
        (false, true) => "Changed files",
        (false, false) => "Changed by file tools (what commands changed is not seen)",
    };
    let mut text = list(title, files, |ChangedFile { path, lines }| {
        let lines = lines.map(|(added, removed)| format!(" +{added} -{removed}"));
        format!("{:?}{}", shortened(&path.to_string_lossy()), lines.unwrap_or_default())
    });
    let title = match commands.earlier {
        0 => "Commands".into(),
        _ => format!("Commands ({failed_commands} failed in all)"),
    };
    text += &list(&title, commands, |(line, exit)| format!("{exit}: {line:?}"));
    text.extend(evidence.verification.as_ref().map(verification));
    text += &list("Refused calls", refused, |call| format!("{:?}", call.trim_end()));
    if notes.earlier > 0 {
        let _ = writeln!(text, "{} earlier notes are left out.", notes.earlier);
    }
    for note in notes.latest.iter().chain(&evidence.next_steps) {
        let _ = writeln!(text, "{}", note.replace('\n', "\\n"));
    }
    text
}

fn verification(verification: &Verification) -> String {
    let (mut text, output) = (verification.summary(), &verification.output);
    if !output.is_empty() {
        let _ = writeln!(text, "The end of its output: {output:?}");
    }
    text
}

fn list<T: Clone>(title: &str, sample: &Sample<T>, show: impl Fn(&T) -> String) -> String {
    let head = match sample.earlier {
        _ if sample.is_empty() => return String::new(),
        0 => format!("{title}:\n"),
        more => format!("{title}, with {more} more left out:\n"),
    };
    sample.latest.iter().fold(head, |text, item| format!("{text}- {}\n", show(item)))
}

/// A child's text, in which nothing can open or close the block.
pub(crate) fn defused(text: &str) -> String {
    defused_with("&lt;", text)
}

pub(super) fn defused_with(escape: &str, text: &str) -> String {
    let mut pieces = text.split('<');
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| {
        let name = piece.trim_start_matches(|c: char| c == '/' || c.is_whitespace());
        let is_tag = name.get(..TAG.len()).is_some_and(|name| name.eq_ignore_ascii_case(TAG));
        text + if is_tag { escape } else { "<" } + piece
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_tag_of_the_block_is_defused() {
        assert_eq!(defused("a<b><Evidence>< /evidence><é"), "a<b>&lt;Evidence>&lt; /evidence><é");
    }

    #[test]
    fn notes_that_are_left_out_are_counted() {
        let mut evidence = Evidence::default();
        evidence.notes.extend((1..=22).map(|n| format!("Note {n}")));
        assert!(lines(&evidence).starts_with("2 earlier notes are left out.\nNote 3\n"));
    }

    #[test]
    fn a_long_command_keeps_its_end() {
        let line = shortened(&format!("make {} || true", "é".repeat(500)));
        assert!(
            line.starts_with("make ") && line.ends_with("|| true") && line.chars().count() < 170
        );
        assert_eq!(shortened("make"), "make");
    }
}
