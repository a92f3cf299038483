//! Reading guidance files, which anybody may have put there.

use std::io;
use std::path::{Path, PathBuf};

use coddy_config::Home;
use coddy_config::text::without_bom;
use coddy_config::yaml::{self, Node};
use walkdir::{DirEntry, WalkDir};

use super::MayRead;
use crate::definition::Layout;
use crate::file::read_bounded;

const MAX_FILE_BYTES: u64 = 256 << 10;
/// Of the pages that arrive together.
const MAX_TOTAL_BYTES: usize = 512 << 10;
/// Of all the instructions, rules and skills, whether or not they come to apply.
const MAX_READ_BYTES: usize = 16 << 20;
/// Entries looked at in one folder of rules or skills.
const MAX_ENTRIES: usize = 2_000;

/// Text for the model, and where it is from.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Page {
    pub path: PathBuf,
    pub text: String,
}

pub(super) struct Reader<'a> {
    pub top: &'a Path,
    pub home: &'a Home,
    pub may_read: MayRead<'a>,
    bytes_read: usize,
    pub problems: Vec<String>,
}

impl<'a> Reader<'a> {
    pub fn new(top: &'a Path, home: &'a Home, may_read: MayRead<'a>) -> Self {
        Self { top, home, may_read, bytes_read: 0, problems: Vec::new() }
    }

    /// `None` for a file that is absent or blank, or that is now among the problems.
    pub fn page(&mut self, path: &Path) -> Option<Page> {
        path.symlink_metadata().ok()?;
        let read = match self.check(path) {
            Ok(()) if self.bytes_read >= MAX_READ_BYTES => Err(io::Error::other(format!(
                "{} MiB of instructions, rules and skills were read before it; remove some",
                MAX_READ_BYTES >> 20
            ))),
            Ok(()) => read_bounded(path, MAX_FILE_BYTES).inspect(|it| self.bytes_read += it.len()),
            Err(cause) => Err(io::Error::other(cause)),
        };
        let text = read.and_then(|bytes| {
            String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8"))
        });
        let text = text.inspect_err(|cause| self.refuse(path, &cause.to_string())).ok()?;
        let text = without_bom(&text).replace("\r\n", "\n").trim().to_owned();
        (!text.is_empty()).then(|| Page { path: path.to_owned(), text })
    }

    /// A page that does not count against the total.
    pub fn page_apart(&mut self, path: &Path) -> Option<Page> {
        let bytes_read = std::mem::take(&mut self.bytes_read);
        let page = self.page(path);
        self.bytes_read = bytes_read;
        page
    }

    /// The Markdown files under `dir`, to `depth`, in the order of their names.
    pub fn markdown_under(&mut self, dir: &Path, depth: usize) -> Vec<PathBuf> {
        let mut paths = self.entries_under(dir, depth);
        paths.retain(|path| is_markdown(path));
        paths
    }

    /// All that is under `dir`, to `depth`, in the order of the names.
    pub fn entries_under(&mut self, dir: &Path, depth: usize) -> Vec<PathBuf> {
        if dir.symlink_metadata().is_err() {
            return Vec::new();
        }
        if let Err(cause) = self.check(dir) {
            self.refuse(dir, &cause);
            return Vec::new();
        }
        // People keep their own skills as links into a checkout of them.
        let walk = WalkDir::new(dir).min_depth(1).max_depth(depth);
        let walk = walk.follow_links(!self.is_projects(dir)).into_iter();
        let visible = walk.filter_entry(|it| !it.file_name().to_string_lossy().starts_with('.'));
        let mut paths: Vec<_> =
            visible.take(MAX_ENTRIES + 1).flatten().map(DirEntry::into_path).collect();
        if paths.len() > MAX_ENTRIES {
            self.refuse(dir, &format!("only its first {MAX_ENTRIES} entries are looked at"));
        }
        paths.sort();
        paths
    }

    pub fn keep_within_budget(&mut self, pages: &mut Vec<Page>) {
        let mut left = MAX_TOTAL_BYTES;
        pages.retain(|page| {
            let fits = page.text.len() <= left;
            if fits {
                left -= page.text.len();
            } else {
                self.refuse(&page.path, "instructions and rules may total 512 KiB");
            }
            fits
        });
    }

    pub fn refuse(&mut self, path: &Path, cause: &str) {
        let problem = format!("{} is left out: {cause}", path.display());
        if !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    /// The user's own folders are theirs even when the workspace is their home.
    pub fn is_projects(&self, path: &Path) -> bool {
        let shared =
            self.home.user.iter().flat_map(|it| [".agents", ".claude"].map(|name| it.join(name)));
        let mut own = shared.chain([self.home.dir.clone()]);
        path.starts_with(self.top)
            && !own.any(|dir| path.starts_with(&dir) && !self.top.starts_with(&dir))
    }

    fn check(&self, path: &Path) -> Result<(), String> {
        if self.is_projects(path) { (self.may_read)(path) } else { Ok(()) }
    }
}

pub(super) fn is_markdown(path: &Path) -> bool {
    has_extension(path, "md") || has_extension(path, "mdc")
}

pub(super) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

impl Page {
    /// Takes the frontmatter off the text. Cursor's `globs: *.ts` and Claude Code's
    /// `argument-hint: [a] [b]` are no YAML, so what does not parse is read key by key.
    pub(super) fn take_header(&mut self) -> Result<Option<Node>, &'static str> {
        if self.text.lines().next().map(str::trim) != Some("---") {
            return Ok(None);
        }
        let layout = Layout::of(&self.text)?;
        let by_keys =
            |_| Node::Map(layout.blocks().iter().filter_map(|it| entry(it.text)).collect());
        let header = yaml::parse_untrusted(layout.keys).unwrap_or_else(by_keys);
        self.text = layout.body.trim().to_owned();
        Ok(Some(header))
    }
}

/// One key and its value, as YAML or else as the text that stands there.
fn entry(block: &str) -> Option<(String, Node)> {
    if let Ok(Node::Map(entries)) = yaml::parse_untrusted(block) {
        return entries.into_iter().next();
    }
    let mut lines = block.lines();
    let (key, value) = lines.next()?.split_once(':')?;
    let more = lines.take_while(|line| !value.trim().is_empty() && line.starts_with(' '));
    let value = Vec::from_iter([value].into_iter().chain(more).map(str::trim)).join(" ");
    Some((key.trim().to_owned(), Node::Scalar(value)))
}
