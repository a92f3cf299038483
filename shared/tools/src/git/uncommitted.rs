//! Which files of a checkout differ from its commit, and what the commit has in their place.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_config::Config;
use coddy_store::{Content, FileKind, Version};

use super::listing::{fields, path};
use super::program::Git;
use crate::files::line_ends::{has_crlf, push_replacement};

const FILES_PER_READ: usize = 256;

#[derive(Debug, Default)]
pub(crate) struct Uncommitted {
    /// `None` before the first commit.
    pub head: Option<String>,
    pub files: Committed,
    /// What the index has where it differs from the commit.
    pub staged: Committed,
    /// Files, and folders with all that is in them.
    pub ignored: HashSet<PathBuf>,
}

/// What a commit has at some paths.
pub(crate) type Committed = BTreeMap<PathBuf, Option<Blob>>;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Blob {
    kind: FileKind,
    id: String,
}

impl Uncommitted {
    /// Submodules and nested repositories are left out.
    pub async fn of(checkout: &Path, config: &Arc<Config>) -> Result<Self, String> {
        let question = "status --porcelain=v2 -z --branch --no-ahead-behind --no-renames \
                        --untracked-files=all --ignored=matching --ignore-submodules=all";
        let question = Vec::from_iter(question.split(' '));
        Ok(Self::read(&Git::at(checkout, config).bytes(&question, b"", &[0]).await?))
    }

    fn read(answer: &[u8]) -> Self {
        let mut found = Self::default();
        for line in fields(answer) {
            let words = |count| Vec::from_iter(line.splitn(count, |byte| *byte == b' '));
            match line.first() {
                Some(b'1') if let [_, _, _, mode, new_mode, _, id, new_id, name] = words(9)[..] => {
                    if (mode, id) != (new_mode, new_id) {
                        found.staged.insert(path(name), Blob::of(new_mode, new_id));
                    }
                    found.files.insert(path(name), Blob::of(mode, id));
                }
                // In a conflict, the second stage is the commit's.
                Some(b'u') if let [_, _, _, _, mode, _, _, _, id, _, name] = words(11)[..] => {
                    found.files.insert(path(name), Blob::of(mode, id));
                }
                Some(b'?') if let [_, name] = words(2)[..] => {
                    found.files.entry(path(name)).or_default();
                }
                Some(b'!') if let [_, name] = words(2)[..] => _ = found.ignored.insert(path(name)),
                _ => {
                    if let Some(id) = line.strip_prefix(b"# branch.oid ") {
                        found.head = (id != b"(initial)").then(|| text(id));
                    }
                }
            }
        }
        found
    }

    pub fn ignores(&self, name: &Path) -> bool {
        name.ancestors().any(|above| self.ignored.contains(above))
    }

    /// What this commit has at the paths where that of `later` has something else.
    pub async fn replaced_in(&self, later: &Self, git: &Git) -> Result<Committed, String> {
        let (Some(old), new) = (&self.head, &later.head) else {
            return Ok(later.files.keys().map(|name| (name.clone(), None)).collect());
        };
        let new = new.as_ref().ok_or("the branch has no commit any more")?;
        if old == new {
            return Ok(Committed::new());
        }
        let answer =
            git.bytes(&["diff-tree", "-r", "-z", "--no-renames", old, new], b"", &[0]).await?;
        let replaced = |[entry, name]: &[&[u8]; 2]| {
            let words = Vec::from_iter(entry.get(1..)?.split(|byte| *byte == b' '));
            Some((path(name), Blob::of(words.first()?, words.get(2)?)))
        };
        Ok(Vec::from_iter(fields(&answer)).as_chunks().0.iter().filter_map(replaced).collect())
    }
}

impl Blob {
    fn of(mode: &[u8], id: &[u8]) -> Option<Self> {
        let kind = match mode {
            b"100644" => FileKind::File,
            b"100755" => FileKind::Executable,
            b"120000" => FileKind::Link,
            _ => return None,
        };
        Some(Self { kind, id: text(id) })
    }

    /// git can keep with LF what the disk has with CRLF, and would not put that back. A file that
    /// has CRLF `now` had it before, then, if git takes that for the same.
    pub async fn with_ends_of(
        &self,
        now: &Version,
        was: Version,
        name: &Path,
        git: &Git,
    ) -> Version {
        let (Some(old), Some(name)) = (was.content.text(), name.to_str()) else { return was };
        if has_crlf(&old) || !now.content.text().is_some_and(|text| has_crlf(&text)) {
            return was;
        }
        let mut with_crlf = Vec::new();
        push_replacement(&mut with_crlf, b"", &old, b"\r\n");
        match git.bytes(&["hash-object", "--stdin", "--path", name], &with_crlf, &[0]).await {
            Ok(id) if id.trim_ascii() == self.id.as_bytes() => {
                Version { content: Content::new(with_crlf), ..was }
            }
            _ => was,
        }
    }
}

/// The files as a checkout would write them. Those that git cannot give are left out.
pub(crate) async fn check_out<'a>(
    wanted: &[(&'a Path, &Blob)],
    git: &Git,
) -> Result<BTreeMap<&'a Path, Version>, String> {
    if wanted.is_empty() {
        return Ok(BTreeMap::new());
    }
    let unfiltered = git.lacking_their_filter(wanted.iter().map(|it| it.0)).await?;
    let is_readable = |(name, _): &(&Path, &Blob)| {
        let bytes = name.as_os_str().as_encoded_bytes();
        !unfiltered.contains(*name) && !bytes.contains(&b'\n') && bytes.trim_ascii() == bytes
    };
    let wanted = Vec::from_iter(wanted.iter().copied().filter(is_readable));
    let (mut left, mut versions) = (Vec::from_iter(wanted.chunks(FILES_PER_READ)), BTreeMap::new());
    while let Some(some) = left.pop() {
        match read_together(some, git).await {
            Some(contents) => versions.extend(
                some.iter()
                    .zip(contents)
                    .map(|((name, blob), content)| (*name, Version::new(blob.kind, content))),
            ),
            // Together they may be more than git may print.
            None if some.len() > 1 => left.extend(some.chunks(some.len().div_ceil(2))),
            None => {}
        }
    }
    Ok(versions)
}

async fn read_together(wanted: &[(&Path, &Blob)], git: &Git) -> Option<Vec<Content>> {
    let line = |(name, blob): &(&Path, &Blob)| {
        [blob.id.as_bytes(), b" ", name.as_os_str().as_encoded_bytes(), b"\n"].concat()
    };
    // The sizes that git prints are those before its filters, so a mark parts the files.
    let mark = coddy_store::SessionId::mint().to_string();
    let question = ["cat-file", "--filters", &format!("--batch={mark}")];
    let lines = Vec::from_iter(wanted.iter().flat_map(line));
    let answer = [b"\n", &*git.bytes(&question, &lines, &[0]).await.ok()?].concat();
    let (answer, mark) = (answer.strip_suffix(b"\n")?, format!("\n{mark}\n"));
    let starts = Vec::from_iter(memchr::memmem::find_iter(answer, &mark));
    let ends = starts.iter().skip(1).copied().chain([answer.len()]);
    let content = |(start, end)| Some(Content::new(answer.get(start + mark.len()..end)?));
    (starts.len() == wanted.len()).then(|| starts.iter().zip(ends).map(content).collect())?
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
