//! Text that guides the model: instruction files, rules and skills. None of it needs a receipt,
//! since none of it can start anything.

mod page;
mod rules;
mod skills;

use std::path::{Path, PathBuf};

use coddy_config::Config;

pub use self::page::Page;
use self::page::Reader;
use self::rules::{Rule, When};
pub use self::skills::{CONFIGURE_SKILL, Skill, WORKFLOW_SKILL};

const INSTRUCTION_FILES: [&str; 2] = ["AGENTS.md", "DESIGN.md"];
/// Folders whose instruction files are about someone else's code.
const FOREIGN_FOLDERS: [&str; 2] = ["node_modules", "vendor"];

/// Why a file of the project may not be read unasked, if so.
pub type MayRead<'a> = &'a dyn Fn(&Path) -> Result<(), String>;

#[derive(Default)]
pub struct Guidance {
    root: PathBuf,
    /// What every request carries, weakest first.
    pub standing: Vec<Page>,
    pub skills: Vec<Skill>,
    /// Each names a file and why it was left out.
    pub problems: Vec<String>,
    rules: Vec<Rule>,
}

impl Guidance {
    pub fn load(config: &Config, root: &Path, may_read: MayRead<'_>) -> Self {
        let mut reader = Reader::new(root, &config.home, may_read);
        let usual = [&*config.home.dir, root]
            .into_iter()
            .flat_map(|dir| INSTRUCTION_FILES.map(|name| dir.join(name)));
        let mut standing: Vec<_> = usual.filter_map(|path| reader.page(&path)).collect();
        for path in config.instructions.files.iter().map(|path| config.home.locate(path, root)) {
            let is_new = standing.iter().all(|known| known.path != path);
            standing.extend(reader.page(&path).filter(|_| is_new));
        }
        let rules = config.rules.auto_discover.then(|| rules::load(config, root, &mut reader));
        let (always, rules): (Vec<_>, _) =
            rules.into_iter().flatten().partition(|rule| matches!(rule.when, When::Always));
        standing.extend(always.into_iter().map(|rule| rule.page));
        reader.keep_within_budget(&mut standing);
        let skills = skills::load(config, root, &mut reader);
        Self { root: root.to_owned(), standing, skills, problems: reader.problems, rules }
    }

    pub fn skill(&self, name: &str) -> Option<&Skill> {
        self.skills.iter().find(|skill| skill.name.eq_ignore_ascii_case(name))
    }

    /// The skills that a message names as `/name`, and the rules that it names as `@name`.
    pub fn mentioned_in(&self, message: &str) -> Vec<Page> {
        let mut pages: Vec<Page> = Vec::new();
        for word in message.split_whitespace() {
            let word = word.trim_end_matches([',', '.', ':', ';', '!', '?']);
            let skill = word.strip_prefix('/').and_then(|name| self.skill(name)).map(Skill::page);
            let rule = |name| self.rules.iter().find(|rule| rule.is_named(name));
            let page = skill.or_else(|| Some(rule(word.strip_prefix('@')?)?.page.clone()));
            pages.extend(page.filter(|page| !pages.contains(page)));
        }
        pages
    }

    /// What applies to `file` and is not `known` yet: the instruction files of the folders
    /// between the root and it, and the rules whose patterns it matches.
    pub fn for_file(
        &self,
        file: &Path,
        config: &Config,
        may_read: MayRead<'_>,
        known: &dyn Fn(&Path) -> bool,
    ) -> (Vec<Page>, Vec<String>) {
        let Ok(relative) = file.strip_prefix(&self.root) else { return Default::default() };
        let mut reader = Reader::new(&self.root, &config.home, may_read);
        let is_ours = |name: &str| !name.starts_with('.') && !FOREIGN_FOLDERS.contains(&name);
        let names = relative.parent().into_iter().flatten();
        let folders = names.take_while(|name| is_ours(&name.to_string_lossy()));
        let folders = folders.scan(self.root.clone(), |folder, name| {
            folder.push(name);
            Some(folder.clone())
        });
        let files = folders.flat_map(|folder| INSTRUCTION_FILES.map(|name| folder.join(name)));
        let mut pages: Vec<_> =
            files.filter(|path| !known(path)).filter_map(|path| reader.page(&path)).collect();
        let rules =
            self.rules.iter().filter(|rule| rule.matches(relative) && !known(&rule.page.path));
        pages.extend(rules.map(|rule| rule.page.clone()));
        reader.keep_within_budget(&mut pages);
        (pages, reader.problems)
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests;
