//! A skill: instructions for one kind of task, which the model or a person loads when it comes up.

use std::path::{Path, PathBuf};

use coddy_config::RealPath;
use coddy_config::text::{clip, one_line};
use coddy_config::yaml::Node;

use super::page::Page;
use super::{MayRead, arguments};

const MAX_NAME_BYTES: usize = 80;
const MAX_DESCRIPTION_CHARS: usize = 4_000;
/// For a hint, and for the first line where it stands in for a description.
const MAX_LINE_CHARS: usize = 200;
const MAX_NAMED_ARGUMENTS: usize = 32;

#[derive(Debug, Clone, PartialEq)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// What to type after its name.
    pub hint: String,
    /// A bundled skill has none.
    pub path: Option<PathBuf>,
    /// Holds the files that the skill refers to. A skill of one file has none.
    pub folder: Option<PathBuf>,
    /// Only a person may load it: `disable-model-invocation`.
    pub is_hidden: bool,
    /// It is from another agent's folder, and so yields its name to anything of coddy's.
    pub is_borrowed: bool,
    argument_names: Vec<String>,
    body: String,
}

/// Where a skill's name comes from.
#[derive(Clone, Copy)]
pub(super) enum Name<'a> {
    /// Its frontmatter, or else this.
    Default(&'a str),
    Fixed(&'a str),
}

impl Skill {
    /// What stands for the skill among the pages that a session has been given.
    pub fn key(name: &str) -> PathBuf {
        format!("skill:{name}").into()
    }

    /// The name by which a person reaches a borrowed skill whose own name is taken.
    pub fn spare_name(&self) -> Option<String> {
        self.is_borrowed.then(|| format!("claude:{}", self.name))
    }

    /// As the model loads it, with no arguments.
    pub fn page(&self) -> Page {
        let mut text = self.located_body();
        if text.contains("$ARGUMENTS") {
            text += "\n\n($ARGUMENTS stands for what your task is about.)";
        }
        self.page_of(text)
    }

    /// As a person loads it, who has `typed` this after its name.
    pub(super) fn page_for(&self, typed: &str) -> Page {
        self.page_of(arguments::fill(&self.located_body(), &self.argument_names, typed))
    }

    fn located_body(&self) -> String {
        let folder = self.path.as_deref().and_then(Path::parent).unwrap_or(Path::new("."));
        self.body.replace("${CLAUDE_SKILL_DIR}", &folder.to_string_lossy())
    }

    fn page_of(&self, mut text: String) -> Page {
        // Claude Code puts their output in their place, so the text counts on it.
        let is_command = |word: &str| word.starts_with("!`") || word == "```!";
        if self.body.split_whitespace().any(is_command) {
            text += "\n\n(The commands marked with ! were not run. Run those that you need.)";
        }
        if let Some(folder) = self.folder.as_deref().map(Path::display) {
            text += &format!(
                "\n\n(This skill's files are in {folder}. load_skill with `file` reads one.)"
            );
        }
        Page { path: Self::key(&self.name), text }
    }

    /// One of the skill's own files, by a path inside its folder.
    pub fn file(&self, relative: &str, may_read: MayRead<'_>) -> Result<String, String> {
        let folder = self.folder.as_ref().and_then(|folder| folder.real_path().ok());
        let folder = folder.ok_or_else(|| format!("the skill {} has no other files", self.name))?;
        let written = folder.join(relative);
        let path = written.real_path().ok().filter(|path| path.starts_with(&folder));
        let path =
            path.ok_or_else(|| format!("{relative} is not a file inside {}", folder.display()))?;
        may_read(&written).map_err(|cause| format!("{relative} is left out: {cause}"))?;
        let bytes = crate::file::read_bounded(&path, 256 << 10)
            .map_err(|error| format!("{relative}: {error}"))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    pub(super) fn read(mut page: Page, name: Name, folder: Option<&Path>) -> Result<Self, String> {
        let header = page.take_header()?.unwrap_or(Node::Null);
        let text = |key| {
            header.get(key).and_then(Node::as_str).map(one_line).filter(|text| !text.is_empty())
        };
        let is_valid = |name: &String| {
            name.len() <= MAX_NAME_BYTES
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c))
        };
        let (stated, default) = match name {
            Name::Default(name) => (text("name"), name),
            Name::Fixed(name) => (None, name),
        };
        let name = stated.into_iter().chain([default.to_owned()]).find(is_valid);
        let name =
            name.ok_or(format!("its name may hold {MAX_NAME_BYTES} letters, digits and -_.:"))?;
        let description = text("description").or_else(|| first_line(&page.text));
        let mut description = description.ok_or("it has neither a description nor any text")?;
        description.extend(text("when_to_use").map(|usage| format!(" {usage}")));
        // `argument-hint: [file]` is a list to YAML.
        let listed = |key| match header.get(key) {
            Some(Node::List(items)) => Vec::from_iter(items.iter().filter_map(Node::as_str)),
            value => value.and_then(Node::as_str).into_iter().collect(),
        };
        let hint = one_line(&listed("argument-hint").join(", "));
        let names = listed("arguments").into_iter().flat_map(str::split_whitespace);
        let hidden = text("disable-model-invocation");
        Ok(Self {
            name: name.to_ascii_lowercase(),
            description: clip(&description, MAX_DESCRIPTION_CHARS).into(),
            hint: if hint.is_empty() {
                "the task".into()
            } else {
                clip(&hint, MAX_LINE_CHARS).into()
            },
            is_hidden: hidden.is_some_and(|flag| flag.eq_ignore_ascii_case("true")),
            is_borrowed: false,
            argument_names: names.take(MAX_NAMED_ARGUMENTS).map(str::to_owned).collect(),
            body: page.text,
            folder: folder.map(Path::to_owned),
            path: Some(page.path),
        })
    }
}

fn first_line(text: &str) -> Option<String> {
    let mut lines = text.lines().map(|line| one_line(line.trim_start_matches('#')));
    lines.find(|line| !line.is_empty()).map(|line| clip(&line, MAX_LINE_CHARS).into())
}
