//! The project that the demo works in, and the job that it is given.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};
use coddy_config::{Env, RealPath};

macro_rules! asset {
    ($name:literal) => {
        include_str!(concat!("../../../demo/", $name))
    };
}

type Files = &'static [(&'static str, &'static str)];

const COMMITTED: Files = match cfg!(windows) {
    true => &[
        ("prices.cmd", asset!("windows/prices.cmd")),
        ("checkout.cmd", asset!("windows/checkout.cmd")),
    ],
    false => &[("prices.sh", asset!("prices.sh")), ("checkout.sh", asset!("checkout.sh"))],
};

pub(super) struct Job {
    prompt: &'static str,
    files: Files,
    /// The parent's part, and the children's.
    conversation: [&'static str; 2],
}

const EDITS: Job = Job {
    prompt: "check.sh, which I have not committed, fails for prices, receipt and checkout. Have \
             three isolated subagents fix one each, verified by `sh check.sh NAME`. Then land \
             their work, checked by `sh check.sh`.",
    files: match cfg!(windows) {
        true => &[
            ("receipt.cmd", asset!("windows/receipt.cmd")),
            ("check.cmd", asset!("windows/check.cmd")),
        ],
        false => {
            &[("receipt.sh", asset!("edits/receipt.sh")), ("check.sh", asset!("edits/check.sh"))]
        }
    },
    conversation: [
        asset!("edits/parent.yaml"),
        if cfg!(windows) { asset!("windows/children.yaml") } else { asset!("edits/children.yaml") },
    ],
};

/// For a machine without git, where there are no copies.
const REVIEW: Job = Job {
    prompt: "Delegate two tasks in one message: have the explore subagent find every use of \
             `discount`, and have the reviewer subagent run `sh test.sh` and review prices.sh. \
             Then tell me what they found.",
    files: &[("test.sh", asset!("test.sh")), (".coddy/agents/reviewer.md", asset!("reviewer.md"))],
    conversation: [asset!("conversation.yaml"), ""],
};

impl Job {
    pub fn prompt(&self) -> String {
        for_this_shell(self.prompt)
    }
}

/// Windows has no `sh`, so its sample is made of batch files.
fn for_this_shell(words: &str) -> String {
    if cfg!(windows) {
        words.replace("sh check.sh", ".\\check.cmd").replace(".sh", ".cmd")
    } else {
        words.into()
    }
}

pub(super) struct Sample {
    pub project: PathBuf,
    pub job: &'static Job,
    /// Why it is no repository.
    pub git_problem: Option<anyhow::Error>,
    path_variable: String,
    /// Programs on Windows need it.
    system_root: Option<String>,
}

impl Sample {
    pub fn create(folder: &Path, env: &Env) -> anyhow::Result<Self> {
        write_files(&folder.join("shop"), COMMITTED)?;
        let mut sample = Self {
            project: folder.join("shop").real_path()?,
            job: &EDITS,
            git_problem: None,
            path_variable: env.get("PATH").unwrap_or_default().to_owned(),
            system_root: env.get("SYSTEMROOT").map(str::to_owned),
        };
        let commit = "-c user.name=demo -c user.email=demo@example.com commit -m Start";
        if let Err(problem) =
            ["init", "add .", commit].iter().try_for_each(|it| sample.git(it).map(drop))
        {
            ensure!(!cfg!(windows), "the demo needs git, so install that ({problem:#})");
            (sample.job, sample.git_problem) = (&REVIEW, Some(problem));
        }
        write_files(&sample.project, sample.job.files)?;
        let [parent, children] = sample.job.conversation;
        let conversation = for_this_shell(parent) + children;
        write_files(
            folder,
            &[("config.yaml", asset!("config.yaml")), ("conversation.yaml", &conversation)],
        )?;
        Ok(sample)
    }

    /// As `git status --short` shows it.
    pub fn uncommitted(&self) -> anyhow::Result<String> {
        self.git("status --short")
    }

    /// Without the user's settings, which may sign commits or run hooks.
    fn git(&self, arguments: &str) -> anyhow::Result<String> {
        let mut git = Command::new("git");
        git.args(arguments.split(' ')).current_dir(&self.project).env_clear();
        git.env("PATH", &self.path_variable).env("GIT_CONFIG_NOSYSTEM", "1");
        git.envs(self.system_root.iter().map(|it| ("SYSTEMROOT", it)));
        let output = git.output().context("cannot run git")?;
        let errors = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "git failed: {}", errors.trim());
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

fn write_files(folder: &Path, files: &[(&str, &str)]) -> anyhow::Result<()> {
    for (name, content) in files {
        let path = folder.join(name);
        path.parent().map(std::fs::create_dir_all).transpose()?;
        let line_end = if name.ends_with(".cmd") { "\r\n" } else { "\n" };
        std::fs::write(&path, String::from_iter(content.lines().flat_map(|it| [it, line_end])))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
