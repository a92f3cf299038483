//! Skills: instructions for one kind of task, which the model loads when it meets one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use coddy_config::Config;
use coddy_config::text::{clip, one_line};
use coddy_config::yaml::Node;

use super::page::{Page, Reader};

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
const MAX_NAME_BYTES: usize = 80;
const MAX_DESCRIPTION_CHARS: usize = 300;

#[derive(Debug, Clone, PartialEq)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// A bundled skill has none.
    pub path: Option<PathBuf>,
    /// Holds the files that the skill refers to. A skill of one file has none.
    pub folder: Option<PathBuf>,
    /// Only a person may load it: `disable-model-invocation`.
    pub is_hidden: bool,
    body: String,
}

impl Skill {
    /// What stands for the skill among the pages that a session has been given.
    pub fn key(name: &str) -> PathBuf {
        format!("skill:{name}").into()
    }

    pub fn page(&self) -> Page {
        let mut text = self.body.clone();
        if let Some(folder) = self.folder.as_deref().map(Path::display) {
            text += &format!(
                "\n\n(This skill's files are in {folder}. load_skill with `file` reads one.)"
            );
        }
        Page { path: Self::key(&self.name), text }
    }

    /// One of the skill's own files, by a path inside its folder.
    pub fn file(&self, relative: &str) -> Result<String, String> {
        let folder = self.folder.as_ref().and_then(|folder| folder.canonicalize().ok());
        let folder = folder.ok_or_else(|| format!("the skill {} has no other files", self.name))?;
        let path =
            folder.join(relative).canonicalize().ok().filter(|path| path.starts_with(&folder));
        let path =
            path.ok_or_else(|| format!("{relative} is not a file inside {}", folder.display()))?;
        let bytes = crate::file::read_bounded(&path, 256 << 10)
            .map_err(|error| format!("{relative}: {error}"))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn read(mut page: Page, default_name: &str, folder: Option<PathBuf>) -> Result<Self, String> {
        let header = page.take_header()?.ok_or("it has no frontmatter with a description")?;
        let text = |key| {
            header.get(key).and_then(Node::as_str).map(one_line).filter(|text| !text.is_empty())
        };
        let is_valid = |name: &String| {
            name.len() <= MAX_NAME_BYTES
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c))
        };
        let name = text("name").into_iter().chain([default_name.to_owned()]).find(is_valid);
        let name =
            name.ok_or(format!("its name may hold {MAX_NAME_BYTES} letters, digits and -_.:"))?;
        let description = text("description").ok_or("it has no description")?;
        let hidden = text("disable-model-invocation");
        Ok(Self {
            name: name.to_ascii_lowercase(),
            description: clip(&description, MAX_DESCRIPTION_CHARS).into(),
            is_hidden: hidden.is_some_and(|flag| flag.eq_ignore_ascii_case("true")),
            path: Some(page.path),
            folder,
            body: page.text,
        })
    }
}

/// By name. A later folder replaces an earlier one's skill of the same name.
pub(super) fn load(config: &Config, root: &Path, reader: &mut Reader<'_>) -> Vec<Skill> {
    let bundled = BUNDLED.iter().map(|(name, text)| {
        Skill::read(Page { path: name.into(), text: text.to_string() }, name, None)
            .map(|skill| Skill { path: None, ..skill })
    });
    let mut skills: BTreeMap<_, _> =
        bundled.flatten().map(|skill| (skill.name.clone(), skill)).collect();
    let own = config.home.dir.join("skills");
    let shared = config.home.user.as_ref().map(|user| user.join(".agents/skills"));
    let usual = shared.into_iter().chain([
        root.join(".agents/skills"),
        own.clone(),
        root.join(".coddy/skills"),
    ]);
    let named = config.skills.dirs.iter().map(|dir| config.home.locate(dir, root));
    for dir in usual.filter(|_| config.skills.auto_discovery).chain(named) {
        for path in reader.markdown_under(&dir, 2) {
            let folder = path.parent().filter(|&folder| folder != dir);
            let stem = path.file_stem().unwrap_or_default();
            let is_skill = if folder.is_some() {
                stem.eq_ignore_ascii_case("SKILL")
            } else {
                !stem.eq_ignore_ascii_case("README")
            };
            let Some(page) = is_skill.then(|| reader.page(&path)).flatten() else { continue };
            let name = folder.and_then(Path::file_name).unwrap_or(stem).to_string_lossy();
            match Skill::read(page, &name, folder.map(Path::to_owned)) {
                Ok(skill) if skills.len() < MAX_SKILLS || skills.contains_key(&skill.name) => {
                    skills.insert(skill.name.clone(), skill);
                }
                Ok(_) => reader.refuse(&path, &format!("there are {MAX_SKILLS} skills already")),
                Err(cause) => reader.refuse(&path, &cause),
            }
        }
    }
    // Even if a project's files have used up what may be read, or they would turn these on.
    let disabled = reader.page_apart(&own.join(".disabled")).map(|it| it.text).unwrap_or_default();
    skills.retain(|name, _| !disabled.lines().any(|line| line.trim().eq_ignore_ascii_case(name)));
    skills.into_values().collect()
}
