//! Rules that deny a call or make it ask: `tools.deny` of the user and of a project, and
//! `permissions` in its Claude Code settings. They only narrow, so they need no approval.

mod paths;
mod rule;
mod sources;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use coddy_config::{Config, canonical, checkout_of, without_dots};

use self::rule::Scope;
pub use self::rule::{Effect, Rule};
pub(crate) use self::rule::{matches_command, plain_command};
pub use self::sources::{HandedRules, SeenRules};
use crate::{Project, Tool};

#[derive(Default)]
pub struct Rules {
    /// The strictest first.
    rules: Vec<Rule>,
    /// The top of the checkout that the session works in, and of those that it came from.
    checkouts: Vec<PathBuf>,
    /// The folders that relative paths of rules start from.
    roots: Vec<PathBuf>,
    /// What the user must be told.
    pub problems: Vec<String>,
}

impl Rules {
    /// `folders` are where the session works, and then where it came from. What `seen` holds
    /// stays in force, so that changing a file lifts no rule.
    pub fn load(config: &Config, folders: &[&Path], seen: &mut SeenRules) -> Self {
        let mut roots: Vec<PathBuf> = folders.iter().map(PathBuf::from).collect();
        roots.dedup();
        roots.extend(roots.last().map(|origin| Project::of(origin).key));
        roots.dedup();
        let mut loaded = Self::default();
        for entry in sources::read(config, &roots, seen) {
            let (rule, problem) = Rule::parse(entry, &roots, config.home.user.as_deref());
            loaded.rules.extend(rule);
            loaded.problems.extend(problem);
        }
        // Read with the paths of the machine that they came from, and again with this one's home.
        let mut further_checkouts = Vec::new();
        if let Some(HandedRules { entries, roots, checkouts, home }) = &seen.handed {
            for home in [home, &config.home.user] {
                let parse = |entry| Rule::parse(entry, roots, home.as_deref()).0;
                loaded.rules.extend(entries.iter().cloned().filter_map(parse));
            }
            further_checkouts.clone_from(checkouts);
        }
        if !loaded.is_empty() {
            loaded.rules.sort_by_key(|rule| rule.effect);
            let own = roots.iter().map(|root| checkout_of(root).unwrap_or(root).to_owned());
            loaded.checkouts = own.chain(further_checkouts).collect();
        }
        Self { roots, ..loaded }
    }

    pub fn to_hand(&self, config: &Config) -> HandedRules {
        HandedRules {
            entries: self.rules.iter().map(|rule| rule.entry.clone()).collect(),
            roots: self.roots.clone(),
            checkouts: self.checkouts.clone(),
            home: config.home.user.clone(),
        }
    }

    /// A rule on what an agent with a shell and the network can do, other than on single files.
    pub fn on_deeds(&self) -> Option<&Rule> {
        let tools = ["run_command", "webfetch", "websearch", "read", "write", "edit", "mv", "rm"];
        let covers_any = |rule: &&Rule| tools.iter().any(|tool| rule.covers_tool(tool));
        self.rules.iter().filter(|rule| !matches!(rule.scope, Scope::Path(_))).find(covers_any)
    }

    /// A rule that keeps some file from being read unasked, or that may be meant to.
    pub fn on_some_content(&self) -> Option<&Rule> {
        self.of(Tool::Read.name()).next()
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// The text of the rules that are understood, for each file of a project.
    pub fn of_projects(&self) -> BTreeMap<&Path, Vec<String>> {
        let mut files = BTreeMap::<_, Vec<_>>::new();
        for rule in self.rules.iter().filter(|rule| rule.effect != Effect::Unclear) {
            if let Some(text) = rule.projects_text() {
                files.entry(rule.file()).or_default().push(text.to_owned());
            }
        }
        files
    }

    /// The rule on every call of `tool`, or on those for this agent, skill or host.
    pub fn on_call(&self, tool: &str, name: Option<&str>) -> Option<&Rule> {
        self.of(tool).find(|rule| rule.covers_call(name))
    }

    /// The rule on one command of a line, given as its words with a blank between them.
    pub fn on_command(&self, command: &str) -> Option<&Rule> {
        self.of(Tool::RunCommand.name()).find(|rule| rule.covers_command(command))
    }

    /// The rule that spans commands, as `curl * | sh` does.
    pub fn on_line(&self, line: &str) -> Option<&Rule> {
        self.of(Tool::RunCommand.name()).find(|rule| rule.covers_line(line))
    }

    /// The strictest rule that a command line could break.
    pub fn on_some_line(&self) -> Option<&Rule> {
        self.rules.iter().find(|rule| matches!(rule.scope, Scope::Command(_) | Scope::Path(_)))
    }

    /// The rules on an absolute path, the strictest first. Links are the caller's to follow.
    pub fn on_path<'a>(
        &'a self,
        tool: Tool,
        path: &Path,
    ) -> impl Iterator<Item = &'a Rule> + use<'a> {
        let spellings = self.spellings(path);
        self.of(tool.name()).filter(move |rule| spellings.iter().any(|path| rule.covers_path(path)))
    }

    pub fn has_paths_for(&self, tool: Tool) -> bool {
        self.of(tool.name()).any(|rule| matches!(rule.scope, Scope::Path(_)))
    }

    /// The rule that keeps a file from the model where nobody can be asked.
    pub fn on_content(&self, path: &Path) -> Option<&Rule> {
        let unclear = self.of(Tool::Read.name()).find(|rule| rule.effect == Effect::Unclear);
        let spellings = [path.to_owned(), canonical(path)];
        let named = spellings.iter().flat_map(|path| self.on_path(Tool::Read, path));
        named.chain(unclear).min_by_key(|rule| rule.effect)
    }

    /// A file with rules that the resolved `path` is, or directly holds.
    pub fn file_at(&self, path: &Path) -> Option<&Path> {
        let mut files: Vec<_> = self.rules.iter().map(Rule::file).collect();
        files.dedup();
        let is_path = |place: &Path| canonical(place).as_os_str().eq_ignore_ascii_case(path);
        files.into_iter().find(|file| file.ancestors().take(2).any(is_path))
    }

    fn of<'a>(&'a self, tool: &str) -> impl Iterator<Item = &'a Rule> + use<'a> {
        let tool = rule::plain_name(tool);
        self.rules.iter().filter(move |rule| rule.covers_tool(&tool))
    }

    /// A file in a worktree is also judged as the same file in the checkout that it came from.
    fn spellings(&self, path: &Path) -> Vec<PathBuf> {
        let Some((own, others)) = self.checkouts.split_first() else { return Vec::new() };
        let path = without_dots(path);
        let mut spellings: Vec<_> = match path.strip_prefix(own) {
            Ok(below) => others.iter().map(|top| top.iter().chain(below).collect()).collect(),
            Err(_) => vec![Project::of(&path).key],
        };
        spellings.push(path);
        spellings
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests;
