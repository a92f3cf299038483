//! The project that the demo works in, and the job that it is given.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};
use coddy_config::Env;

macro_rules! asset {
    ($name:literal) => {
        include_str!(concat!("../../../demo/", $name))
    };
}

const COMMITTED: [(&str, &str); 3] = [
    ("shop/prices.sh", asset!("prices.sh")),
    ("shop/checkout.sh", asset!("checkout.sh")),
    ("config.yaml", asset!("config.yaml")),
];

pub(super) struct Job {
    pub prompt: &'static str,
    files: [(&'static str, &'static str); 3],
}

const EDITS: Job = Job {
    prompt: "check.sh, which I have not committed, fails for prices, receipt and checkout. Have \
             three isolated subagents fix one each, verified by `sh check.sh NAME`. Then land \
             their work, checked by `sh check.sh`.",
    files: [
        ("shop/receipt.sh", asset!("edits/receipt.sh")),
        ("shop/check.sh", asset!("edits/check.sh")),
        ("conversation.yaml", asset!("edits/conversation.yaml")),
    ],
};

/// For a machine without git, where there are no copies.
const REVIEW: Job = Job {
    prompt: "Delegate two tasks in one message: have the explore subagent find every use of \
             `discount`, and have the reviewer subagent run `sh test.sh` and review prices.sh. \
             Then tell me what they found.",
    files: [
        ("shop/test.sh", asset!("test.sh")),
        ("shop/.coddy/agents/reviewer.md", asset!("reviewer.md")),
        ("conversation.yaml", asset!("conversation.yaml")),
    ],
};

pub(super) struct Sample {
    pub project: PathBuf,
    pub job: &'static Job,
    /// Why it is no repository.
    pub git_problem: Option<anyhow::Error>,
    path_variable: String,
}

impl Sample {
    pub fn create(folder: &Path, env: &Env) -> anyhow::Result<Self> {
        write_files(folder, &COMMITTED)?;
        let mut sample = Self {
            project: folder.join("shop").canonicalize()?,
            job: &EDITS,
            git_problem: None,
            path_variable: env.get("PATH").unwrap_or_default().to_owned(),
        };
        let commit = "-c user.name=demo -c user.email=demo@example.com commit -m Start";
        if let Err(problem) =
            ["init", "add .", commit].iter().try_for_each(|it| sample.git(it).map(drop))
        {
            (sample.job, sample.git_problem) = (&REVIEW, Some(problem));
        }
        write_files(folder, &sample.job.files)?;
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
        std::fs::write(&path, content)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
