//! Comparing and merging files line by line, byte for byte.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag};

/// After this a diff is coarser, and still right.
const PATIENCE: Duration = Duration::from_millis(500);

pub fn split(content: &[u8]) -> Vec<&[u8]> {
    content.split_inclusive(|&byte| byte == b'\n').collect()
}

pub fn compare(old: &[&[u8]], new: &[&[u8]]) -> Vec<DiffOp> {
    let deadline = Some(Instant::now() + PATIENCE);
    similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline)
}

/// Lines added and removed.
pub(crate) fn count(before: &[u8], after: &[u8]) -> (u32, u32) {
    let changes =
        compare(&split(before), &split(after)).into_iter().filter(|op| op.tag() != DiffTag::Equal);
    changes.fold((0, 0), |(added, removed), op| {
        (added + op.new_range().len() as u32, removed + op.old_range().len() as u32)
    })
}

/// The changed regions of a unified diff, without the names of the files.
pub fn hunks(before: &str, after: &str) -> String {
    // `diff_lines` would also end a line at a lone CR, and the next mark would hide behind it.
    let [before, after] = [before, after].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let mut lines = similar::TextDiff::configure();
    let diff = lines.timeout(PATIENCE).newline_terminated(true).diff_slices(&before, &after);
    diff.unified_diff().to_string()
}

pub(crate) fn unified(before: &[u8], after: &[u8], old_name: &str, new_name: &str) -> String {
    let hunks = hunks(&String::from_utf8_lossy(before), &String::from_utf8_lossy(after));
    if hunks.is_empty() { hunks } else { format!("--- {old_name}\n+++ {new_name}\n{hunks}") }
}

/// `now` without the change from `before` to `after`. The error is the first line of `after`,
/// from 1, that has been changed again since.
pub(crate) fn revert(before: &[u8], after: &[u8], now: &[u8]) -> Result<Vec<u8>, usize> {
    let (before, after, now) = (split(before), split(after), split(now));
    let untouched: Vec<_> =
        compare(&after, &now).into_iter().filter(|op| op.tag() == DiffTag::Equal).collect();
    let (mut reverted, mut copied) = (Vec::<&[u8]>::new(), 0);
    for hunk in compare(&after, &before).into_iter().filter(|op| op.tag() != DiffTag::Equal) {
        let ours = hunk.old_range();
        // Without a neighbour, or an end of the file, equal lines may be someone else's.
        let holds = |same: &&DiffOp| {
            let (old, new) = (same.old_range(), same.new_range());
            let is_anchored = old != ours
                || (old.start, new.start) == (0, 0)
                || (old.end, new.end) == (after.len(), now.len());
            old.start <= ours.start && ours.end <= old.end && is_anchored
        };
        let start = match untouched.iter().find(holds) {
            Some(same) => same.new_range().start + ours.start - same.old_range().start,
            None if after == now => ours.start,
            None => return Err(ours.start + 1),
        };
        reverted.extend(
            now.get(copied..start).ok_or(ours.start + 1)?.iter().chain(&before[hunk.new_range()]),
        );
        copied = start + ours.len();
    }
    reverted.extend(&now[copied..]);
    // A line without an end that is no longer the last would run into the next.
    let runs_on = reverted.iter().rev().skip(1).any(|line| !line.ends_with(b"\n"));
    if runs_on { Err(after.len()) } else { Ok(reverted.concat()) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        /// Each line is left alone, changed by the task, or changed by a sibling after it.
        #[test]
        fn a_siblings_lines_survive(writers in prop::collection::vec(0..3_u8, 0..12)) {
            let line = |n, writer: Option<&u8>| format!("{n} {writer:?}\n").into_bytes();
            let file = |by: &[u8]| -> Vec<u8> {
                let lines = writers.iter().enumerate();
                lines.flat_map(|(n, writer)| line(n, by.iter().find(|it| *it == writer))).collect()
            };
            let mut runs = writers.clone();
            runs.dedup();
            let expected = (!runs.windows(3).any(|run| run == [2, 1, 2])).then(|| file(&[2]));
            prop_assert_eq!(revert(&file(&[]), &file(&[1]), &file(&[1, 2])).ok(), expected);
        }
    }

    #[test]
    fn a_change_is_taken_back_unless_its_lines_were_changed_again() {
        // Each letter is a line.
        let file =
            |letters: &str| letters.chars().flat_map(|c| [c as u8, b'\n']).collect::<Vec<_>>();
        for (before, after, now, expected) in [
            ("abc", "aXc", "aXc", Ok("abc")),
            ("abc", "aXc", "ZaXY", Ok("ZabY")),
            ("abc", "ac", "Zac", Ok("Zabc")),
            ("ac", "aXc", "aXYc", Ok("aYc")),
            ("abc", "", "", Ok("abc")),
            ("abc", "aXc", "aYc", Err(2)),
            ("abc", "aXYc", "aXZYc", Err(2)),
            ("abcd", "aXbcd", "cXd", Err(2)),
        ] {
            assert_eq!(
                revert(&file(before), &file(after), &file(now)),
                expected.map(file),
                "{after} {now}"
            );
        }
    }
}
