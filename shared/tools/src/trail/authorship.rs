//! Which of the changes made while commands ran can go back without a question.

use std::path::{Path, PathBuf};

use coddy_store::{Change, ChangeSet};

/// Empty for a hook or an MCP tool, which name no file.
#[derive(Clone)]
pub(super) struct Line {
    pub text: String,
    pub cwd: PathBuf,
}

/// A new file that was moved in may be the only copy of something. So where that can be, it must
/// be the same as one that is sure to come back.
pub(super) fn unsure_among<'a>(
    changes: &'a ChangeSet,
    root: &Path,
    lines: &[Line],
    has_lost_ignored: bool,
) -> Vec<&'a Path> {
    let (named, mut unsure): (Vec<&Change>, Vec<&Change>) =
        changes.iter().partition(|it| lines.iter().any(|line| line.accounts_for(it, root)));
    let may_have_moved = has_lost_ignored
        || unsure.iter().any(|it| it.after.is_none())
        || lines.iter().any(|line| line.before_each("mv").next().is_some());
    if may_have_moved {
        let has_source =
            |new: &Change| named.iter().any(|it| it.after.is_none() && it.before == new.after);
        unsure.extend(named.iter().copied().filter(|it| it.before.is_none() && !has_source(it)));
    }
    unsure.into_iter().map(|it| it.path.as_path()).collect()
}

impl Line {
    /// The system does not say who wrote a file, and a person may save one at any time, also one
    /// that the line only reads. So the line must name a file that came or went, or redirect to it.
    fn accounts_for(&self, change: &Change, root: &Path) -> bool {
        let comes_or_goes = change.before.is_none() || change.after.is_none();
        let redirects = |left: &str| left.trim_end_matches([' ', '\'', '"']).ends_with('>');
        let in_full = root.join(&change.path);
        let from_cwd = self.cwd.ancestors().enumerate().find_map(|(ups, folder)| {
            Some("../".repeat(ups) + in_full.strip_prefix(folder).ok()?.to_str()?)
        });
        let names = [from_cwd.as_deref(), in_full.to_str()];
        let mut places = names.into_iter().flatten().flat_map(|name| self.before_each(name));
        places.any(|left| comes_or_goes || redirects(left))
    }

    /// The text before each place where `word` stands alone.
    fn before_each<'a>(&'a self, word: &'a str) -> impl Iterator<Item = &'a str> {
        let is_in_word = |letter: char| !letter.is_whitespace() && !"'\"`;&|()<>".contains(letter);
        self.text.match_indices(word).filter_map(move |(at, _)| {
            let left = self.text[..at].trim_end_matches("./");
            let right = &self.text[at + word.len()..];
            (!left.ends_with(is_in_word) && !right.starts_with(is_in_word)).then_some(left)
        })
    }
}

#[cfg(test)]
mod tests {
    use coddy_store::{Content, FileKind, Version};

    use super::*;

    #[test]
    fn a_change_is_a_lines_own_only_if_the_line_says_so() {
        let version = Some(Version::new(FileKind::File, Content::new(&b""[..])));
        for (text, cwd, is_new, is_sure) in [
            ("touch src/a.py", "/r", true, true),
            ("cp x ./src/a.py; ls", "/r", true, true),
            ("echo x >> 'src/a.py'", "/r", false, true),
            ("python src/a.py", "/r", false, false),
            ("touch src/a.pyc lib/src/a.py", "/r", true, false),
            ("make", "/r", true, false),
            ("touch a.py", "/r/src", true, true),
            ("touch ../src/a.py", "/r/lib", true, true),
            ("touch /r/src/a.py", "/r/lib", true, true),
            ("touch src/a.py", "/r/lib", true, false),
        ] {
            let before = version.clone().filter(|_| !is_new);
            let change = Change { path: "src/a.py".into(), before, after: version.clone() };
            let line = Line { text: text.into(), cwd: cwd.into() };
            assert_eq!(line.accounts_for(&change, Path::new("/r")), is_sure, "{text} in {cwd}");
        }
    }
}
