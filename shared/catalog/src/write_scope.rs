//! `write_scope`: the part of the workspace that a child's file tools may change.

use std::path::Path;

use coddy_config::text::clip;
use glob::{MatchOptions, Pattern};

const MAX_GLOBS: usize = 100;

/// No globs is no place at all.
#[derive(Debug, Clone, PartialEq)]
pub struct WriteScope(Vec<Pattern>);

impl WriteScope {
    pub fn new(globs: &[String]) -> Result<Self, String> {
        let pattern = |glob: &String| {
            let glob = match glob.trim() {
                "." | "./" => "**",
                glob => glob.trim_start_matches("./").trim_end_matches('/'),
            };
            let refuse = |why: &str| format!("write_scope: {:?} {why}", clip(glob, 80));
            if glob.is_empty()
                || glob.starts_with(['/', '~', '!'])
                || glob.contains('{')
                || glob.split('/').any(|part| part == "..")
            {
                return Err(refuse("is not a glob inside the workspace, such as src/**"));
            }
            Pattern::new(glob).map_err(|error| refuse(error.msg))
        };
        if globs.len() > MAX_GLOBS {
            return Err(format!("write_scope has more than {MAX_GLOBS} globs"));
        }
        globs.iter().map(pattern).collect::<Result<_, _>>().map(Self)
    }

    pub fn globs(&self) -> Vec<String> {
        self.0.iter().map(Pattern::to_string).collect()
    }

    /// `path` is relative to the workspace. A plain folder's name covers all that is in it.
    pub fn admits(&self, path: &Path) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        self.0
            .iter()
            .any(|glob| glob.matches_path_with(path, options) || path.starts_with(glob.as_str()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scope_admits_what_its_globs_name_and_no_more() {
        let scope =
            WriteScope::new(&["./docs/".into(), "src/**/*.rs".into(), "*.md".into()]).unwrap();
        let admitted =
            ["docs/a/b.txt", "src/a.rs", "src/x/y.rs", "a.md", "docs2/a", "src/a.c", "x/a.md"]
                .map(|path| scope.admits(path.as_ref()));
        assert_eq!(admitted, [true, true, true, true, false, false, false]);
        for glob in ["../x", "/etc", "!a", "a**b", ""] {
            assert!(WriteScope::new(&[glob.into()]).is_err(), "{glob}");
        }
    }
}
