//! Merging the lines of one file three ways.

use coddy_store::lines::split;
use git2::{MergeFileInput, MergeFileOptions};

use crate::files::line_ends::{canonical, push_replacement, split_bom, usual_end};

pub struct Merged {
    pub text: Vec<u8>,
    /// Otherwise the text has conflict markers.
    pub is_clean: bool,
}

/// `present`, with the changes from `base` to `new`. Other line ends or a byte order mark on one
/// side are no conflict.
pub fn merge(base: &[u8], present: &[u8], new: &[u8]) -> Option<Merged> {
    let ends = [base, present, new].map(usual_end);
    let marks = [base, present, new].map(|text| split_bom(text).0);
    let known_ends = Vec::from_iter(ends.iter().flatten());
    if known_ends.windows(2).all(|pair| pair[0] == pair[1]) && marks == [marks[0]; 3] {
        return merge_bytes([base, present, new]);
    }
    let [base_lf, present_lf, new_lf] = [base, present, new].map(canonical);
    let merged = merge_bytes([&base_lf, &present_lf, &new_lf])?;
    let end = if ends[1] == ends[0] { ends[2].or(ends[1]) } else { ends[1].or(ends[2]) };
    let mut text = if marks[1] == marks[0] { marks[2] } else { marks[1] }.to_vec();
    push_replacement(&mut text, split_bom(present).1, &merged.text, end.unwrap_or(b"\n"));
    Some(Merged { text, ..merged })
}

fn merge_bytes(texts: [&[u8]; 3]) -> Option<Merged> {
    let mut options = MergeFileOptions::new();
    options.our_label("the present files").ok()?.their_label("your work").ok()?;
    let [base, present, new] = texts.map(|text| {
        let mut input = MergeFileInput::new();
        input.content(text);
        input
    });
    let merged = git2::merge_file(&base, &present, &new, Some(&mut options)).ok()?;
    Some(Merged { text: merged.content().to_vec(), is_clean: merged.is_automergeable() })
}

/// How many lines open or close a conflict. The line between the two also underlines headings.
pub fn markers(text: &[u8]) -> usize {
    let is_marker = |line: &&[u8]| {
        let rest = line.strip_prefix(b"<<<<<<<").or_else(|| line.strip_prefix(b">>>>>>>"));
        rest.is_some_and(|rest| rest.first().is_none_or(u8::is_ascii_whitespace))
    };
    split(split_bom(text).1).into_iter().filter(is_marker).count()
}
