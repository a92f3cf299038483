//! Finds the skills, and Claude Code's commands, which are skills of one file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use coddy_config::Config;

use super::page::{Page, Reader, is_markdown};
use super::skill::{Name, Skill};

/// The bundled skill that brings the `config_*` tools.
pub const CONFIGURE_SKILL: &str = "configure-coddy";
/// The bundled skill on workflows. Its line in the system prompt is how a model learns of them.
pub const WORKFLOW_SKILL: &str = "use-workflow";

/// Its text is a page of the manual, reached by a link.
const WORKFLOW_GUIDE: &str = concat!(
    "---\ndescription: Drive many subagents by script, to repeat a task over many files, pick the \
     best of N or review a change.\n---\n",
    include_str!("bundled/workflow-scripts.md")
);
const BUNDLED: &[(&str, &str)] = &[
    (CONFIGURE_SKILL, include_str!("bundled/configure-coddy.md")),
    ("crossreview", include_str!("bundled/crossreview.md")),
    (WORKFLOW_SKILL, WORKFLOW_GUIDE),
];
const MAX_SKILLS: usize = 1_000;
const MAX_COMMAND_DEPTH: usize = 8;
/// Files that are about a folder of skills.
const NO_SKILLS: [&str; 3] = ["README", "AGENTS", "CLAUDE"];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// `NAME/SKILL.md` or `NAME.md`.
    Own,
    /// Only `NAME/SKILL.md`.
    ClaudeSkills,
    /// `NAME.md`, and `GROUP/NAME.md` as `GROUP:NAME`.
    ClaudeCommands,
    /// `NAME/SKILL.md`, also within a `GROUP`.
    CopilotSkills,
}

/// By name. `folders` lead from the repository's root down to `root`, the working folder.
pub(super) fn load(
    config: &Config,
    root: &Path,
    folders: &[&Path],
    reader: &mut Reader<'_>,
) -> Vec<Skill> {
    let bundled = BUNDLED.iter().filter_map(|(name, text)| {
        let page = Page { path: name.into(), text: text.to_string() };
        let mut skill = Skill::read(page, Name::Fixed(name), None).ok()?;
        skill.path = None;
        Some((skill.name.clone(), skill))
    });
    let mut skills: BTreeMap<_, _> = bundled.collect();
    for (dir, kind) in sources(config, root, folders) {
        for path in files_in(&dir, kind, reader) {
            let Some(mut skill) = read(&path, &dir, kind, reader) else { continue };
            let is_built_in = BUNDLED.iter().any(|(name, _)| *name == skill.name);
            if let Some(spare) = skill.spare_name().filter(|_| is_built_in) {
                skill.name = spare;
            }
            match skills.contains_key(&skill.name) {
                true if skill.is_borrowed => {}
                false if skills.len() >= MAX_SKILLS => {
                    reader.refuse(&path, &format!("there are {MAX_SKILLS} skills already"));
                }
                _ => _ = skills.insert(skill.name.clone(), skill),
            }
        }
    }
    // Even if a project's files have used up what may be read, or they would turn these on.
    let disabled = reader.page_apart(&config.home.dir.join("skills/.disabled"));
    let disabled = disabled.map(|it| it.text).unwrap_or_default();
    skills.retain(|name, _| !disabled.lines().any(|line| line.trim().eq_ignore_ascii_case(name)));
    skills.into_values().collect()
}

/// Of coddy's own folders a later one wins. Claude Code's come last, so that they cannot use up a
/// limit, and take only free names: as there, the user's before the project's.
fn sources(config: &Config, root: &Path, folders: &[&Path]) -> Vec<(PathBuf, Kind)> {
    let named = config.skills.dirs.iter().map(|dir| (config.home.locate(dir, root), Kind::Own));
    if !config.skills.auto_discovery {
        return named.collect();
    }
    let user = config.home.user.as_deref();
    let shared = user.iter().chain(folders).map(|folder| folder.join(".agents/skills"));
    let projects = folders.iter().map(|folder| folder.join(".coddy/skills"));
    let own = shared.chain([config.home.dir.join("skills")]).chain(projects);
    let mut sources = Vec::from_iter(own.map(|dir| (dir, Kind::Own)).chain(named));
    for (name, kind) in
        [(".claude/skills", Kind::ClaudeSkills), (".claude/commands", Kind::ClaudeCommands)]
    {
        let places = user.iter().chain(folders.iter().rev());
        sources.extend(places.map(|folder| (folder.join(name), kind)));
    }
    let copilots = folders.iter().rev().map(|folder| folder.join(".github/skills"));
    sources.extend(copilots.map(|dir| (dir, Kind::CopilotSkills)));
    sources
}

fn files_in(dir: &Path, kind: Kind, reader: &mut Reader<'_>) -> Vec<PathBuf> {
    let is_named = |path: &Path, name: &str| {
        path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case(name))
    };
    let may_be_skill = |path: &PathBuf| !NO_SKILLS.iter().any(|name| is_named(path, name));
    if kind == Kind::ClaudeCommands {
        let paths = reader.markdown_under(dir, MAX_COMMAND_DEPTH).into_iter();
        return paths.filter(|path| !is_named(path, "README")).collect();
    }
    let skill_file = |path: PathBuf| {
        if path.parent() != Some(dir) {
            (is_markdown(&path) && is_named(&path, "SKILL")).then_some(path)
        } else if is_markdown(&path) {
            Some(path).filter(|path| kind == Kind::Own && may_be_skill(path))
        } else {
            // A project's links are not walked, but one may be a skill's folder.
            path.is_symlink().then(|| path.join("SKILL.md"))
        }
    };
    let depth = if kind == Kind::CopilotSkills { 3 } else { 2 };
    let mut paths =
        Vec::from_iter(reader.entries_under(dir, depth).into_iter().filter_map(skill_file));
    paths.dedup();
    paths
}

fn read(path: &Path, dir: &Path, kind: Kind, reader: &mut Reader<'_>) -> Option<Skill> {
    let page = reader.page(path)?;
    let skill = if kind == Kind::ClaudeCommands {
        let relative = path.strip_prefix(dir).ok()?.with_extension("");
        let name = Vec::from_iter(relative.iter().map(|part| part.to_string_lossy())).join(":");
        Skill::read(page, Name::Fixed(&name), None)
    } else {
        let folder = path.parent().filter(|&folder| folder != dir);
        let name = folder.and_then(Path::file_name).or(path.file_stem())?.to_string_lossy();
        Skill::read(page, Name::Default(&name), folder)
    };
    let mut skill = skill.inspect_err(|cause| reader.refuse(path, cause)).ok()?;
    skill.is_borrowed = kind != Kind::Own;
    Some(skill)
}
