//! Text that guides the model: instruction files, rules and skills. None of it needs a receipt,
//! since none of it can start anything.

mod arguments;
mod imports;
mod page;
mod rules;
mod skill;
mod skills;

use std::path::{Path, PathBuf};

use coddy_config::{Config, canonical, folders_between, project_top};

pub use self::arguments::words as argument_words;
pub use self::page::Page;
use self::page::Reader;
use self::rules::{Rule, When};
pub use self::skill::Skill;
pub use self::skills::{CONFIGURE_SKILL, WORKFLOW_SKILL};

const INSTRUCTION_FILES: [&str; 2] = ["AGENTS.md", "DESIGN.md"];
/// These count in a folder that has no `AGENTS.md`.
const CLAUDE_FILES: [&str; 3] = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"];
/// The first of these counts in a folder that has none of Claude Code's either.
const OTHER_FILES: [&str; 2] = [".github/copilot-instructions.md", "GEMINI.md"];
/// Folders whose instruction files are about someone else's code.
const FOREIGN_FOLDERS: [&str; 2] = ["node_modules", "vendor"];

/// Why a file of the project may not be read unasked, if so.
pub type MayRead<'a> = &'a dyn Fn(&Path) -> Result<(), String>;

#[derive(Default)]
pub struct Guidance {
    root: PathBuf,
    /// The highest folder that guidance comes from.
    pub top: PathBuf,
    /// What every request carries, weakest first.
    pub standing: Vec<Page>,
    pub skills: Vec<Skill>,
    /// Each names a file and why it was left out.
    pub problems: Vec<String>,
    rules: Vec<Rule>,
    /// The files of the standing pages, after links.
    standing_files: Vec<PathBuf>,
}

impl Guidance {
    pub fn load(config: &Config, root: &Path, may_read: MayRead<'_>) -> Self {
        let top = project_top(root, &config.home);
        let folders = folders_between(top, root);
        let mut reader = Reader::new(top, &config.home, may_read);
        let own = INSTRUCTION_FILES.map(|name| config.home.dir.join(name));
        let projects = folders.iter().flat_map(|folder| instruction_files(folder));
        let named = config.instructions.files.iter().map(|path| config.home.locate(path, root));
        let files = own.into_iter().chain(projects).chain(named);
        let mut pages: Vec<_> = files.filter_map(|path| reader.page(&path)).collect();
        let rules = config.rules.auto_discover.then(|| rules::load(config, &folders, &mut reader));
        let (always, rules): (Vec<_>, _) =
            rules.into_iter().flatten().partition(|rule| matches!(rule.when, When::Always));
        pages.extend(always.into_iter().map(|rule| rule.page));
        let mut standing = imports::expand(pages, &mut reader, &|_| false);
        reader.keep_within_budget(&mut standing);
        let skills = skills::load(config, root, &folders, &mut reader);
        Self {
            root: root.to_owned(),
            top: top.to_owned(),
            standing_files: standing.iter().map(|page| canonical(&page.path)).collect(),
            standing,
            skills,
            problems: reader.problems,
            rules,
        }
    }

    pub fn skill(&self, name: &str) -> Option<&Skill> {
        self.skills.iter().find(|skill| skill.name.eq_ignore_ascii_case(name))
    }

    /// The skills that a message names as `/name`, and the rules that it names as `@name`. A skill
    /// that opens the message takes all the rest as its arguments, and another the rest of its line.
    pub fn mentioned_in(&self, message: &str) -> Vec<Page> {
        let mut pages: Vec<Page> = Vec::new();
        let mut rest = message.trim();
        for (at, word) in message.split_whitespace().enumerate() {
            rest = &rest.trim_start()[word.len()..];
            let word = word.trim_end_matches([',', '.', ':', ';', '!', '?']);
            let is_new = |path: &Path| pages.iter().all(|page| page.path != path);
            if let Some(skill) = word.strip_prefix('/').and_then(|name| self.typed_skill(name)) {
                if is_new(&Skill::key(&skill.name)) {
                    let typed = if at == 0 { Some(rest) } else { rest.lines().next() };
                    pages.push(skill.page_for(typed.unwrap_or_default().trim()));
                }
            } else if let Some(name) = word.strip_prefix('@')
                && let Some(rule) = self.rules.iter().rfind(|rule| rule.is_named(name))
                && is_new(&rule.page.path)
            {
                pages.push(rule.page.clone());
            }
        }
        pages
    }

    fn typed_skill(&self, name: &str) -> Option<&Skill> {
        let is_spare_name =
            |skill: &&Skill| skill.spare_name().is_some_and(|it| it.eq_ignore_ascii_case(name));
        self.skill(name).or_else(|| self.skills.iter().find(is_spare_name))
    }

    /// What applies to `file` and is not `known` yet: the instruction files of the folders
    /// between the top and it, the rules whose patterns it matches, and what those import.
    pub fn for_file(
        &self,
        file: &Path,
        config: &Config,
        may_read: MayRead<'_>,
        known: &dyn Fn(&Path) -> bool,
    ) -> (Vec<Page>, Vec<String>) {
        let folder = file.parent().filter(|folder| folder.starts_with(&self.top));
        let Some(folder) = folder else { return Default::default() };
        let known = |path: &Path| known(path) || self.standing_files.iter().any(|it| it == path);
        let mut reader = Reader::new(&self.top, &config.home, may_read);
        let is_ours = |folder: &&Path| {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            !name.starts_with('.') && !FOREIGN_FOLDERS.contains(&&*name)
        };
        let folders = folders_between(&self.top, folder).into_iter();
        let folders = folders.skip_while(|each| self.root.starts_with(each)).take_while(is_ours);
        let files = folders.flat_map(instruction_files).filter(|path| !known(path));
        let mut pages: Vec<_> = files.filter_map(|path| reader.page(&path)).collect();
        let rules = self.rules.iter().filter(|rule| rule.matches(file) && !known(&rule.page.path));
        pages.extend(rules.map(|rule| rule.page.clone()));
        let mut pages = imports::expand(pages, &mut reader, &known);
        reader.keep_within_budget(&mut pages);
        (pages, reader.problems)
    }
}

fn instruction_files(folder: &Path) -> Vec<PathBuf> {
    let [agents, design] = INSTRUCTION_FILES.map(|name| folder.join(name));
    if agents.metadata().is_ok_and(|it| it.len() > 0) {
        return vec![agents, design];
    }
    // A link that leads nowhere is still named to the user.
    let broken = agents.is_symlink().then_some(agents);
    let claudes = CLAUDE_FILES.map(|name| folder.join(name));
    let other = OTHER_FILES.iter().map(|name| folder.join(name)).find(|path| path.exists());
    let other = other.filter(|_| !claudes.iter().any(|path| path.exists()));
    broken.into_iter().chain(other).chain(claudes).chain([design]).collect()
}

#[cfg(test)]
#[cfg(unix)]
mod tests;
