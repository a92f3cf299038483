//! The path of a rule: a gitignore pattern that starts at `//`, `~/`, `/` or `./`.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use coddy_config::{canonical, without_dots};
use globset::{Glob, GlobBuilder, GlobSet};

pub(super) struct PathPattern {
    globs: Vec<Glob>,
    compiled: OnceLock<Option<GlobSet>>,
}

impl PathPattern {
    /// `project` holds the rule's file, and `roots` are the session's folders.
    pub fn parse(
        text: &str,
        project: Option<&Path>,
        roots: &[PathBuf],
        home: Option<&Path>,
    ) -> Option<Self> {
        if text.starts_with(['!', '$']) || text.split('/').next()?.contains(':') {
            return None;
        }
        let (top, roots) = (Path::new("/"), roots.iter().map(PathBuf::as_path));
        let (anchors, pattern): (Vec<_>, _) =
            match (text.split_once('/').unwrap_or((text, "")), project) {
                (("", rest), _) if rest.starts_with('/') => (vec![top], rest),
                (("", rest), Some(project)) => (vec![project], rest),
                (("", rest), None) => (roots.chain([top]).collect(), rest),
                (("~", rest), _) => (vec![home?], rest),
                _ => (roots.chain(project).collect(), text),
            };
        let is_bare_name =
            !text.trim_end_matches('/').contains('/') && !["~", ".", "..", "/"].contains(&text);
        let mut parts: Vec<_> = pattern.split('/').filter(|part| !part.is_empty()).collect();
        if is_bare_name {
            parts.insert(0, "**");
        }
        // A rule on all that is in a folder is one on the folder, which `cp -r` would name.
        parts.pop_if(|last| *last == "**");
        let is_literal = |part: &&&str| !part.contains(['*', '?', '[', '{', '\\']);
        let (literal, wild) = parts.split_at(parts.iter().take_while(is_literal).count());
        let mut globs = Vec::new();
        for anchor in anchors {
            // What the rule names may be a link, and is denied where it leads too.
            let bases = [anchor.to_owned(), canonical(anchor)].map(|it| it.join(literal.join("/")));
            for base in bases.iter().flat_map(|base| [without_dots(base), canonical(base)]) {
                let base =
                    globset::escape(text_of(&base).trim_end_matches('/')).replace('\\', "\\\\");
                let itself = [&[base.as_str()], wild].concat().join("/");
                for text in [format!("{itself}/**"), itself] {
                    let mut glob = GlobBuilder::new(&text);
                    let glob = glob.literal_separator(true).case_insensitive(true).build().ok()?;
                    if !globs.contains(&glob) {
                        globs.push(glob);
                    }
                }
            }
        }
        Some(Self { globs, compiled: OnceLock::new() })
    }

    /// A pattern that is too large to compile covers everything.
    pub fn covers(&self, path: &Path) -> bool {
        let compiled = self.compiled.get_or_init(|| GlobSet::new(&self.globs).ok());
        compiled.as_ref().is_none_or(|globs| globs.is_match(text_of(path)))
    }
}

fn text_of(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
