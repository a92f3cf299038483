//! Ignore rules that match every name, such as the `*` of a dotfiles repository. They say what
//! that repository tracks, and nothing about what is noise in a project below it.

use std::path::Path;

use ignore::WalkBuilder;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// A name that only a rule for every name matches.
const ANY_NAME: &str = "qzx7any";

#[derive(Default)]
pub struct CatchAll {
    /// The rules between the start and a catch-all above it, nearest first.
    between: Vec<Gitignore>,
    /// The start is the top of a repository that has one, so it holds.
    pub hides_untracked: bool,
}

impl CatchAll {
    /// Turns off in `options` the rules that would leave nothing to find under `start`.
    pub fn lift(start: &Path, options: &mut WalkBuilder) -> Self {
        let any = start.join(ANY_NAME);
        let catches = |rules: &Gitignore| rules.matched(&any, false).is_ignore();
        let mut between = Vec::new();
        for folder in start.ancestors() {
            let is_top = folder.join(".git").exists();
            let own = rules(folder, &[".gitignore", ".ignore"]);
            let excludes_all = is_top && catches(&rules(folder, &[".git/info/exclude"]));
            let is_caught = excludes_all || catches(&own);
            if is_caught && folder == start && is_top {
                return Self { between, hides_untracked: true };
            }
            if is_caught {
                options.parents(false).git_exclude(!excludes_all).git_ignore(folder != start);
                return Self { between, hides_untracked: false };
            }
            if is_top {
                break;
            }
            between.push(own);
        }
        Self::default()
    }

    pub fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self.between.iter().map(|rules| rules.matched(path, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}

fn rules(folder: &Path, files: &[&str]) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    for file in files.iter().map(|file| folder.join(file)).filter(|file| file.is_file()) {
        builder.add(file);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
