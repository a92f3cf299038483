//! Makes the git folders of a copy from the user's: one for the checkout, and one for each of its
//! submodules. They get no hook, no remote, no key, and no filter but that of LFS.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_config::Config;
use coddy_config::text::is_listed;
use serde::{Deserialize, Serialize};

use super::git::cannot_keep;
use crate::git::{Git, has_ever_held};
use crate::snapshot::link;

const MAX_SUBMODULES: usize = 256;
/// What decides how files and commits look.
const INHERITED: &str = "user.name user.email core.autocrlf core.eol core.filemode core.ignorecase \
                         core.symlinks core.precomposeunicode core.sparsecheckout index.sparse \
                         core.sparsecheckoutcone extensions.objectformat filter.lfs.required";
const LFS: [(&str, &str); 3] =
    [("clean", "clean -- %f"), ("smudge", "smudge -- %f"), ("process", "filter-process")];
/// The copied files have the user's times and sizes, so the user's index still vouches for them.
const SETTINGS: &str = "\
[core]
\trepositoryformatversion = 1
\tlogallrefupdates = true
\tcheckstat = minimal
\ttrustctime = false
\tfsmonitor = false
\tuntrackedcache = false
\tsafecrlf = false
[user]
\tname = coddy
\temail = coddy@localhost
[commit]
\tgpgsign = false
[tag]
\tgpgsign = false
\tforcesignannotated = false
[gc]
\tauto = 0
[maintenance]
\tauto = false
[submodule]
\tactive = .
";
const CACHES: &str = "\n__pycache__/\n.pytest_cache/\nnode_modules/\n";

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Seeded {
    /// Its folder in the checkout, which is empty for the checkout itself.
    pub name: PathBuf,
    dir: PathBuf,
    /// Folders of the user's objects, and where this repository finds them.
    pub borrowed: Vec<(PathBuf, PathBuf)>,
    /// The user's filters, which are off here.
    filters: BTreeSet<String>,
}

/// Each submodule comes before the repository around it. One that has ever held a `withheld`
/// file lends no history.
pub(super) async fn seed(
    checkout: &Path,
    into: &Path,
    branch: &str,
    (has_history, withheld): (bool, &[PathBuf]),
    config: &Arc<Config>,
) -> Result<Vec<Seeded>, String> {
    let (mut seeded, mut left) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(name) = left.pop().filter(|_| seeded.len() <= MAX_SUBMODULES) {
        let user = Git::at(&checkout.join(&name), config);
        let model = Model::of(&user).await?;
        let inside = Vec::from_iter(withheld.iter().filter_map(|it| it.strip_prefix(&name).ok()));
        let has_history = has_history && !has_ever_held(&user, &inside).await;
        if has_history {
            left.extend(submodules(&user).await?.iter().map(|below| name.join(below)));
        }
        let (dir, branch) = (into.join(seeded.len().to_string()), branch.to_owned());
        let new = Seeded { name, dir, borrowed: Vec::new(), filters: model.filters() };
        let user_home = config.home.user.clone();
        let written = tokio::task::spawn_blocking(move || {
            model.write(new, &branch, has_history, user_home.as_deref())
        });
        seeded.push(written.await.unwrap_or_else(|panic| Err(panic.into())).map_err(cannot_keep)?);
    }
    seeded.reverse();
    Ok(seeded)
}

/// What git ignores in `checkout` by rules that are kept outside it.
pub(crate) async fn ignore_rules(checkout: &Path, config: &Arc<Config>) -> Result<String, String> {
    let rules =
        Model::of(&Git::at(checkout, config)).await?.ignore_rules(config.home.user.as_deref());
    Ok(String::from_utf8_lossy(&rules).into_owned())
}

async fn submodules(user: &Git) -> Result<Vec<String>, String> {
    if !user.dir.join(".gitmodules").exists() {
        return Ok(Vec::new());
    }
    let entries = user.fields(&["ls-files", "-z", "--stage"]).await?;
    let names = entries.iter().filter_map(|it| it.strip_prefix("160000 ")?.split_once('\t'));
    let is_there = |name: &&str| user.dir.join(name).join(".git").exists();
    Ok(names.map(|(_, name)| name).filter(is_there).map(str::to_owned).collect())
}

impl Seeded {
    pub fn git_dir(&self) -> PathBuf {
        self.dir.join("repository")
    }

    /// What its `.git` file says.
    pub fn pointer(&self) -> PathBuf {
        self.dir.join("pointer")
    }

    /// The user's commits, as lines that leave them out of a range.
    pub fn known_commits(&self) -> String {
        fs::read_to_string(self.dir.join("known")).unwrap_or_default()
    }

    /// The files that the user's git would store in another form, each ended by a NUL.
    pub async fn filtered_files(&self, git: &Git) -> Result<String, String> {
        if self.filters.is_empty() {
            return Ok(String::new());
        }
        let plain = ["!filter", "-filter", "filter=lfs"].map(|it| format!(":(exclude,attr:{it})"));
        let names = git.fields(&["ls-files", "-z", "--", &plain[0], &plain[1], &plain[2]]).await?;
        Ok(names
            .iter()
            .filter(|it| git.dir.join(it).exists())
            .map(|it| format!("{it}\0"))
            .collect())
    }

    pub fn has_new_lfs_objects(&self) -> bool {
        let (ours, users) = (self.git_dir().join("lfs/objects"), self.dir.join("lent/lfs/objects"));
        let is_new =
            |path: &Path| path.strip_prefix(&ours).is_ok_and(|it| !users.join(it).exists());
        let mut objects = ignore::WalkBuilder::new(&ours).standard_filters(false).build().flatten();
        objects.any(|entry| entry.path().is_file() && is_new(entry.path()))
    }
}

/// What one of the user's repositories is like.
struct Model {
    git_dir: PathBuf,
    common: PathBuf,
    alternates: Vec<PathBuf>,
    head: String,
    /// Lines of a commit and a name.
    refs: String,
    settings: Vec<(String, String)>,
}

impl Model {
    async fn of(user: &Git) -> Result<Self, String> {
        let places =
            ["rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir", "HEAD"];
        let format = "--format=%(objectname) %(refname)";
        let refs = ["for-each-ref", format, "refs/heads", "refs/tags", "refs/remotes"];
        let (places, refs, settings) = tokio::join!(
            user.run(&places),
            user.run(&refs),
            user.fields(&["config", "--list", "-z"]),
        );
        let places = places?;
        let [git_dir, common, head] = places.lines().collect::<Vec<_>>()[..] else {
            return Err(format!("git did not describe the repository in {}", user.dir.display()));
        };
        let pair = |field: &String| {
            let (key, value) = field.split_once('\n').unwrap_or((field, "true"));
            (key.to_owned(), value.to_owned())
        };
        let settings = settings?.iter().map(pair).collect();
        Ok(Self {
            git_dir: git_dir.into(),
            common: common.into(),
            alternates: crate::fence::git::alternates(&user.dir),
            head: head.into(),
            refs: refs?,
            settings,
        })
    }

    fn setting(&self, key: &str) -> Option<&str> {
        self.settings.iter().rfind(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    fn filters(&self) -> BTreeSet<String> {
        let keys = self.settings.iter().filter_map(|(key, _)| key.strip_prefix("filter."));
        let names = keys.filter_map(|key| key.rsplit_once('.')).map(|(name, _)| name);
        names.filter(|name| *name != "lfs").map(str::to_owned).collect()
    }

    fn write(
        &self,
        mut new: Seeded,
        branch: &str,
        has_history: bool,
        user_home: Option<&Path>,
    ) -> io::Result<Seeded> {
        let dir = new.git_dir();
        for folder in ["objects/info", "refs/heads", "refs/tags", "info"] {
            fs::create_dir_all(dir.join(folder))?;
        }
        fs::write(new.pointer(), format!("gitdir: {}\n", dir.display()))?;
        fs::write(dir.join("HEAD"), format!("ref: refs/heads/{branch}\n"))?;
        fs::write(dir.join("config"), self.config(&new.filters))?;
        fs::write(dir.join("info/exclude"), self.ignore_rules(user_home))?;
        if has_history {
            self.lend_history(&mut new, branch)?;
        }
        Ok(new)
    }

    fn lend_history(&self, new: &mut Seeded, branch: &str) -> io::Result<()> {
        let dir = new.git_dir();
        // Other children's work is not its business.
        let refs = self.refs.lines().filter(|line| !line.contains(" refs/heads/subagent/"));
        let (mut packed, mut known) = (String::new(), format!("^{}\n", self.head));
        for line in refs {
            let _ = writeln!(packed, "{line}");
            let _ = writeln!(known, "^{}", line.split(' ').next().unwrap_or_default());
        }
        fs::write(
            dir.join("packed-refs"),
            packed + &format!("{} refs/heads/{branch}\n", self.head),
        )?;
        fs::write(new.dir.join("known"), known)?;
        // In the sandbox the copy stands in the checkout's place, and hides the user's git folder.
        fs::create_dir_all(new.dir.join("lent/lfs"))?;
        // Windows has no sandbox, and lets few users make links.
        let lent = if cfg!(windows) { self.common.clone() } else { new.dir.join("lent") };
        for store in ["objects", "lfs/objects"] {
            let (source, at) = (self.common.join(store), lent.join(store));
            if source.is_dir() {
                if at != source {
                    link(&source, &at)?;
                }
                new.borrowed.push((source, at));
            }
        }
        new.borrowed.extend(self.alternates.iter().map(|store| (store.clone(), store.clone())));
        let stores = [lent.join("objects")].into_iter().chain(self.alternates.clone());
        let list = String::from_iter(stores.map(|store| format!("{}\n", store.display())));
        fs::write(dir.join("objects/info/alternates"), list)?;
        let shared = fs::read_dir(&self.git_dir)?.flatten().map(|entry| entry.file_name());
        let shared = shared.filter(|name| name.as_encoded_bytes().starts_with(b"sharedindex."));
        for name in shared.chain(["index".into(), "info/sparse-checkout".into()]) {
            copy_if_there(&self.git_dir.join(&name), &dir.join(&name))?;
        }
        let of_all = |name| copy_if_there(&self.common.join(name), &dir.join(name));
        ["shallow", "info/attributes"].into_iter().try_for_each(of_all)
    }

    fn config(&self, filters: &BTreeSet<String>) -> String {
        let mut config = SETTINGS.to_owned();
        let mut set = |key: &str, value: &str| {
            let (section, name) = key.rsplit_once('.').unwrap_or_default();
            let section = match section.split_once('.') {
                Some((section, owner)) => format!("{section} {}", quoted(owner)),
                None => section.to_owned(),
            };
            let _ = writeln!(config, "[{section}]\n\t{name} = {}", quoted(value));
        };
        for (key, value) in self.settings.iter().filter(|(key, _)| is_listed(INHERITED, key)) {
            set(key, value);
        }
        for (step, arguments) in LFS {
            let key = format!("filter.lfs.{step}");
            if self.setting(&key).is_some() {
                set(&key, &format!("git-lfs {arguments}"));
            }
            // The user's global settings may name them too.
            filters.iter().for_each(|name| set(&format!("filter.{name}.{step}"), ""));
        }
        filters.iter().for_each(|name| set(&format!("filter.{name}.required"), "false"));
        config
    }

    /// Those that are kept outside the checkout.
    fn ignore_rules(&self, user_home: Option<&Path>) -> Vec<u8> {
        let named = self.setting("core.excludesfile").unwrap_or("~/.config/git/ignore");
        let global = named.strip_prefix("~/").zip(user_home).map(|(rest, home)| home.join(rest));
        let files = [global.unwrap_or_else(|| named.into()), self.common.join("info/exclude")];
        // A repository could name any file, which the child would then read.
        let is_rules = |file: &PathBuf| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            (name.contains("ignore") || name.contains("exclude")) && !file.is_symlink()
        };
        let rules = files.into_iter().filter(is_rules).filter_map(|file| fs::read(file).ok());
        rules.chain([CACHES.into()]).collect::<Vec<_>>().join(&b'\n')
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

/// By the time of an index, git knows which files it has to read again.
fn copy_if_there(from: &Path, to: &Path) -> io::Result<()> {
    let Ok(mut from) = crate::target::open(from) else { return Ok(()) };
    let mut to = File::create(to)?;
    io::copy(&mut from, &mut to)?;
    to.set_modified(from.metadata()?.modified()?)
}
