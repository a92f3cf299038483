//! The hook files of a workspace, and which of them may run.

mod parse;
mod scripts;

use std::io;
use std::path::{Path, PathBuf};

use coddy_config::{Config, Home, ProjectTrust, canonical};
use serde::{Deserialize, Serialize};

use self::parse::Parsed;
pub use self::parse::{Hook, HookEvent, LostGuard};
use crate::{Project, ReceiptKind, ReceiptStore, file};

const MAX_FILE_BYTES: u64 = 1 << 20;
const PROJECT_FILES: [&str; 3] =
    [".claude/settings.json", ".claude/settings.local.json", ".coddy/hooks.json"];

#[derive(Debug, Default)]
pub struct Hooks {
    /// Those that declare a hook or have a problem, in the order in which they run.
    pub files: Vec<HookFile>,
}

#[derive(Debug, Serialize)]
pub struct HookFile {
    /// Relative to the workspace for a project's file.
    #[serde(rename = "file")]
    pub name: String,
    pub trust: HookTrust,
    /// Of the file and its `scripts`.
    pub digest: String,
    /// The workspace's scripts that a project file's commands name.
    pub scripts: Vec<PathBuf>,
    pub hooks: Vec<Hook>,
    pub problems: Vec<String>,
    #[serde(skip)]
    lost: Vec<LostGuard>,
    #[serde(skip)]
    bytes: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum HookTrust {
    /// The operator's own file.
    User,
    Approved,
    /// By `hooks.project_trust`, like `Denied`.
    Allowed,
    Denied,
    NeedsApproval,
}

impl Hooks {
    pub fn load(config: &Config, root: &Path) -> Self {
        if !config.hooks.enable {
            return Self::default();
        }
        let own = config.home.dir.join("hooks.json");
        let paths: Vec<_> = match &config.hooks.files[..] {
            [] => [own.clone()].into_iter().chain(PROJECT_FILES.map(|it| root.join(it))).collect(),
            files => files.iter().map(|file| config.home.locate(file, root)).collect(),
        };
        let (mut files, mut seen) = (Vec::new(), Vec::new());
        for path in paths {
            let read = file::read_bounded(&path, MAX_FILE_BYTES);
            // A dangling link, or a file of the operator's that the settings name, is missed.
            let is_optional = || (path == own || path.starts_with(root)) && !path.is_symlink();
            if read.as_ref().is_err_and(file::is_absent) && is_optional() {
                continue;
            }
            let real = canonical(&path);
            // As written or after links, so that a committed link cannot get round approval.
            let in_project = path.strip_prefix(root).or_else(|_| real.strip_prefix(root)).ok();
            let in_project = in_project.filter(|_| path != own);
            let mut file = HookFile::new(in_project.unwrap_or(&path), read);
            if seen.contains(&real) || (file.hooks.is_empty() && file.problems.is_empty()) {
                continue;
            }
            if in_project.is_some() {
                file.judge_as_project(config, root);
            }
            seen.push(real);
            files.push(file);
        }
        Self { files }
    }

    /// The hooks of `event` that may run, each with its file.
    pub fn on(&self, event: HookEvent) -> impl Iterator<Item = (&HookFile, &Hook)> {
        let files = self.files.iter().filter(|file| file.runs());
        files
            .flat_map(|file| file.hooks.iter().map(move |hook| (file, hook)))
            .filter(move |(_, hook)| hook.event == event)
    }

    /// The guards of `event` that cannot run. A file that is not approved can only cause prompts.
    pub fn lost(&self, event: HookEvent) -> impl Iterator<Item = (&HookFile, &LostGuard)> {
        let all = self.files.iter().flat_map(|file| file.lost.iter().map(move |it| (file, it)));
        all.filter(move |(file, guard)| {
            let may_ask = file.trust == HookTrust::NeedsApproval && event == HookEvent::PreToolUse;
            guard.hook.event == event && (file.runs() || (may_ask && !guard.is_foreign))
        })
    }

    pub fn has(&self, event: HookEvent) -> bool {
        self.on(event).next().is_some() || self.lost(event).next().is_some()
    }

    /// What is wrong with each hook that the person may be counting on.
    pub fn problems(&self) -> impl Iterator<Item = String> {
        self.files.iter().filter(|file| file.trust != HookTrust::Denied).flat_map(|file| {
            file.problems.iter().map(|problem| format!("Hooks file {}: {problem}", file.name))
        })
    }

    /// A notice for each file that waits for approval.
    pub fn held(&self) -> impl Iterator<Item = String> {
        let is_held =
            |file: &&HookFile| file.trust == HookTrust::NeedsApproval && !file.hooks.is_empty();
        // The digest makes it news again when a file loses an approval given since.
        self.files.iter().filter(is_held).map(|HookFile { name, digest, .. }| {
            format!(
                "The hooks in {name} do not run: they are not approved as they are now \
                 ({digest:.15}). Review them with `coddy hooks list`, then run `coddy hooks trust \
                 {name}`."
            )
        })
    }
}

impl HookFile {
    fn new(name: &Path, read: io::Result<Vec<u8>>) -> Self {
        let (parsed, bytes) = match read {
            Ok(bytes) => (Parsed::of(&bytes), bytes),
            Err(error) => (Err(error.to_string()), Vec::new()),
        };
        let failure = parsed.as_ref().err().cloned();
        let Parsed { hooks, lost, problems } = parsed.unwrap_or_default();
        let (name, digest) = (name.display().to_string(), scripts::digest(&bytes, &[]));
        let (trust, scripts) = (HookTrust::User, Vec::new());
        let mut file = Self { name, trust, digest, scripts, hooks, problems, lost, bytes };
        if let Some(cause) = failure {
            file.give_up(&cause);
        }
        file
    }

    /// Any call may have had a guard here, and a prompt if the text speaks of that event.
    fn give_up(&mut self, cause: &str) {
        let problem = format!("none of its hooks run: {cause}");
        self.lost = vec![LostGuard::new(HookEvent::PreToolUse, "", &problem)];
        if String::from_utf8_lossy(&self.bytes).contains(&HookEvent::UserPromptSubmit.name()) {
            self.lost.push(LostGuard::new(HookEvent::UserPromptSubmit, "", &problem));
        }
        self.problems.push(problem);
        (self.hooks, self.scripts) = Default::default();
    }

    fn judge_as_project(&mut self, config: &Config, root: &Path) {
        self.scripts = scripts::named_by(&self.hooks, root);
        if self.scripts.len() > scripts::MAX_SCRIPTS {
            let most = scripts::MAX_SCRIPTS;
            self.give_up(&format!("they name more than {most} scripts; remove some"));
        }
        self.digest = scripts::digest(&self.bytes, &self.scripts);
        let store = ReceiptStore::of(ReceiptKind::Hooks, &config.home);
        self.trust = match config.hooks.project_trust {
            ProjectTrust::Allow => HookTrust::Allowed,
            ProjectTrust::Deny => HookTrust::Denied,
            ProjectTrust::Ask => match store.read(&Project::of(root)) {
                Ok(read) if read.approve(&self.name, &self.digest) => HookTrust::Approved,
                Ok(_) => HookTrust::NeedsApproval,
                // Its guards may well have been approved.
                Err(error) => {
                    let cause = error.to_string();
                    let guards = self.hooks.iter().filter(|it| it.event.guards());
                    self.lost
                        .extend(guards.map(|it| LostGuard::new(it.event, &it.matcher, &cause)));
                    self.problems.push(cause);
                    HookTrust::NeedsApproval
                }
            },
        };
    }

    pub fn runs(&self) -> bool {
        !matches!(self.trust, HookTrust::Denied | HookTrust::NeedsApproval)
    }

    /// Whether an approved script was changed, or a named one made, since the file was loaded.
    pub fn has_outgrown_approval(&self, root: &Path) -> bool {
        self.trust == HookTrust::Approved
            && scripts::digest(&self.bytes, &scripts::named_by(&self.hooks, root)) != self.digest
    }

    /// The scripts under `root` that its hooks rest on, relative to it. Of the user's own hooks
    /// only guards count, since a formatter may name the very files that it is to change.
    pub fn project_scripts(&self, root: &Path) -> Vec<PathBuf> {
        let counts = |hook: &&Hook| self.trust != HookTrust::User || hook.event.guards();
        let scripts = scripts::named_by(self.hooks.iter().filter(counts), root);
        scripts.iter().filter_map(|it| Some(it.strip_prefix(root).ok()?.to_owned())).collect()
    }

    /// The scripts outside `root` that its hooks name, and those beside them in a folder `hooks`.
    pub fn users_scripts(&self, root: &Path, home: &Home) -> Vec<PathBuf> {
        let mut scripts = scripts::named_outside(&self.hooks, home);
        scripts.retain(|script| !script.starts_with(root) || script.starts_with(&home.dir));
        scripts
    }

    pub fn is_for_claude_code(&self) -> bool {
        Path::new(&self.name).parent().is_some_and(|folder| folder.ends_with(".claude"))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::json;

    use super::*;

    #[test]
    fn a_file_past_a_limit_runs_no_hook() {
        let (dir, mut config) = (tempfile::tempdir().unwrap(), Config::default());
        config.home.dir = dir.path().join("home");
        config.hooks.files = vec!["hooks.json".into()];
        let scripts = Vec::from_iter((0..201).map(|n| format!("{n}.sh")));
        scripts.iter().for_each(|name| fs::write(dir.path().join(name), "").unwrap());
        for (count, command, cause) in [
            (1, "x".repeat(1 << 20), "it is larger than 1024 KiB"),
            (201, "x".into(), "it has more than 200 hooks"),
            (1, scripts.join(";"), "they name more than 200 scripts; remove some"),
        ] {
            let hooks = vec![json!({"command": command}); count];
            let file = json!({"hooks": {"Stop": [{"hooks": hooks}]}});
            fs::write(dir.path().join("hooks.json"), file.to_string()).unwrap();
            let file = Hooks::load(&config, dir.path()).files.remove(0);
            assert_eq!(
                (file.hooks.len(), file.problems),
                (0, vec![format!("none of its hooks run: {cause}")])
            );
        }
    }
}
