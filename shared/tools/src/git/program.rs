//! Running `git` so that nothing in a repository runs with it: no hooks, no file monitor, and
//! none of its own programs unless the user has agreed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use coddy_config::Config;
use coddy_config::text::{clip, is_listed, one_line};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use super::listing;
use super::own_programs::OwnPrograms;
use crate::sandbox::{Network, Sandbox};
use crate::shell::{self, Piped};

const TIME_LIMIT: Duration = Duration::from_secs(600);
const MAX_OUTPUT_BYTES: u64 = 32 << 20;
const REDIRECTIONS: [&str; 5] =
    ["GIT_CONFIG", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];
const SETTINGS: [&str; 4] = [
    if cfg!(windows) { "core.hooksPath=NUL" } else { "core.hooksPath=/dev/null" },
    "core.fsmonitor=false",
    "gc.auto=0",
    "checkout.workers=0",
];

/// Commands that neither read nor write the content of files, and so run no filter.
const BOOKKEEPING: &str = "branch check-ignore check-ref-format config for-each-ref ls-files \
                           rev-list rev-parse symbolic-ref";

/// `git`, aimed at one checkout.
#[derive(Clone)]
pub(crate) struct Git {
    pub config: Arc<Config>,
    pub dir: PathBuf,
    /// Named outright where a child could have changed the `.git` file that points to it.
    pub git_dir: Option<PathBuf>,
    pub sandbox: Option<Arc<Sandbox>>,
    pub may_run_own_programs: bool,
}

impl Git {
    pub fn at(dir: &Path, config: &Arc<Config>) -> Self {
        Self {
            config: config.clone(),
            dir: dir.to_owned(),
            git_dir: None,
            sandbox: None,
            may_run_own_programs: false,
        }
    }

    /// Its output without the last line end.
    pub async fn run(&self, arguments: &[&str]) -> Result<String, String> {
        self.feed(arguments, "", &[0]).await
    }

    /// The fields of output that `-z` has separated.
    pub async fn fields(&self, arguments: &[&str]) -> Result<Vec<String>, String> {
        Ok(self.run(arguments).await?.split_terminator('\0').map(str::to_owned).collect())
    }

    pub async fn feed(
        &self,
        arguments: &[&str],
        input: &str,
        good_codes: &[i32],
    ) -> Result<String, String> {
        let output = self.bytes(arguments, input.as_bytes(), good_codes).await?;
        Ok(String::from_utf8_lossy(output.strip_suffix(b"\n").unwrap_or(&output)).into_owned())
    }

    /// Its output as it is.
    pub async fn bytes(
        &self,
        arguments: &[&str],
        input: &[u8],
        good_codes: &[i32],
    ) -> Result<Vec<u8>, String> {
        let mut command = self.command()?;
        let is_bookkeeping = arguments.first().is_some_and(|it| is_listed(BOOKKEEPING, it));
        if !self.may_run_own_programs {
            let own =
                if is_bookkeeping { OwnPrograms::default() } else { self.own_programs().await? };
            // `-c` cannot name a key that holds `=`.
            for (number, (key, value)) in own.overrides().into_iter().enumerate() {
                let variable = format!("CODDY_GIT_SETTING_{number}");
                command.arg(format!("--config-env={key}={variable}")).env(variable, value);
            }
            // In a partial clone, any command may fetch.
            if is_bookkeeping || own.act_on_fetch() {
                command.env("GIT_ALLOW_PROTOCOL", "none");
            }
        }
        command.args(arguments);
        self.execute(command, is_bookkeeping && !self.may_run_own_programs, input, good_codes).await
    }

    /// `git branch`, for a change. Nothing kills it, not even coddy's death: it takes a moment, and
    /// the locks that it would leave in the user's repository fail their own commands.
    pub async fn change_branch(
        &self,
        arguments: &[&str],
        good_codes: &[i32],
    ) -> Result<(), String> {
        // git waits only a second for its lock on all branches.
        static ONE_AT_A_TIME: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
        let (_turn, mut command) = (ONE_AT_A_TIME.lock().await, self.command()?);
        command.env("GIT_ALLOW_PROTOCOL", "none").arg("branch").args(arguments).kill_on_drop(false);
        #[cfg(unix)]
        command.process_group(0);
        let ended = tokio::time::timeout(TIME_LIMIT, command.stdin(Stdio::null()).output()).await;
        let ended =
            ended.map_err(|_| late())?.map_err(|error| format!("cannot run git: {error}"))?;
        self.judge(ended.status.code(), good_codes, &ended.stderr)
    }

    /// Those of `names` that have a filter, if the repository's filters are turned off here.
    pub async fn lacking_their_filter(
        &self,
        names: impl Iterator<Item = &Path>,
    ) -> Result<HashSet<PathBuf>, String> {
        if self.own_programs().await?.overrides().is_empty() {
            return Ok(HashSet::new());
        }
        let names = names.flat_map(|name| [name.as_os_str().as_encoded_bytes(), b"\0"].concat());
        let names = Vec::from_iter(names);
        let answer = self.bytes(&["check-attr", "-z", "--stdin", "filter"], &names, &[0]).await?;
        let fields = Vec::from_iter(listing::fields(&answer));
        let has_one = |[_, _, value]: &&[&[u8]; 3]| !matches!(*value, b"unspecified" | b"unset");
        Ok(fields.as_chunks().0.iter().filter(has_one).map(|it| listing::path(it[0])).collect())
    }

    /// Asked each time, since a setting can depend on the folder and on the branch.
    async fn own_programs(&self) -> Result<OwnPrograms, String> {
        let mut command = self.command()?;
        command.args(["config", "--list", "--show-scope", "-z"]);
        let listing = self.execute(command, true, b"", &[0]).await?;
        let listing = String::from_utf8_lossy(&listing);
        let fields = Vec::from_iter(listing.split_terminator('\0').map(str::to_owned));
        OwnPrograms::among(&fields, &self.config)
    }

    /// Past the time limit, or when the future is dropped, git is killed with its filters.
    async fn execute(
        &self,
        command: Command,
        starts_nothing: bool,
        input: &[u8],
        good_codes: &[i32],
    ) -> Result<Vec<u8>, String> {
        let is_brief = starts_nothing && self.sandbox.is_none();
        let spawned = if is_brief { Piped::spawn_brief(command) } else { Piped::spawn(command) };
        let Piped { mut group, mut stdin, stdout, stderr } =
            spawned.map_err(|error| format!("cannot run git: {error}"))?;
        let write = async move { _ = stdin.write_all(input).await };
        let finished = async { tokio::join!(write, read(stdout), read(stderr), group.wait()) };
        let ((), output, errors, exit) =
            tokio::time::timeout(TIME_LIMIT, finished).await.map_err(|_| late())?;
        let (output, errors) = (output?, errors?);
        self.judge(exit.ok().and_then(|exit| exit.code), good_codes, &errors).map(|()| output)
    }

    fn judge(&self, code: Option<i32>, good_codes: &[i32], errors: &[u8]) -> Result<(), String> {
        match code {
            Some(code) if good_codes.contains(&code) => Ok(()),
            _ => {
                let said = one_line(&self.config.secrets.redact(&String::from_utf8_lossy(errors)));
                Err(format!("git failed: {}", clip(&said, 400)))
            }
        }
    }

    fn command(&self) -> Result<Command, String> {
        let mut command =
            shell::program("git", &self.config).ok_or("git is not on the PATH; install it")?;
        command.current_dir(&self.dir).envs([("GIT_OPTIONAL_LOCKS", "0"), ("LC_ALL", "C")]);
        REDIRECTIONS.iter().for_each(|name| _ = command.env_remove(name));
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        if let Some(git_dir) = &self.git_dir {
            let files = self.sandbox.as_ref().map_or(self.dir.clone(), |it| it.seen(&self.dir));
            command.arg("--git-dir").arg(git_dir).arg("--work-tree").arg(files);
        }
        if let Some(sandbox) = &self.sandbox {
            let confined = sandbox.confine(&mut command, &self.dir, Network::Loopback);
            confined.map_err(|error| format!("cannot confine git: {error}"))?;
        }
        Ok(command)
    }
}

fn late() -> String {
    format!("git took longer than {} s", TIME_LIMIT.as_secs())
}

/// A cut list is never taken for a whole one. Closing the pipe at the limit ends git.
async fn read(pipe: impl AsyncReadExt + Unpin) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let _ = pipe.take(MAX_OUTPUT_BYTES + 1).read_to_end(&mut bytes).await;
    if bytes.len() as u64 > MAX_OUTPUT_BYTES {
        return Err(format!("git printed more than {} MiB", MAX_OUTPUT_BYTES >> 20));
    }
    Ok(bytes)
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn git_may_neither_flood_nor_hang() {
        let env = coddy_config::Env::from_iter([("PATH", "/usr/bin:/bin")]);
        let dir = tempfile::tempdir().unwrap();
        let mut git = Git::at(dir.path(), &Arc::new(Config { env, ..Config::default() }));
        git.may_run_own_programs = true;
        let flood = git.run(&["-c", "alias.x=!head -c 33554433 /dev/zero", "x"]).await;
        assert_eq!(flood.err().unwrap(), "git printed more than 32 MiB");
        // It waits for the other end of the FIFO.
        Command::new("mkfifo").arg(dir.path().join("pipe")).status().await.unwrap();
        tokio::time::pause();
        assert_eq!(
            git.run(&["hash-object", "pipe"]).await,
            Err("git took longer than 600 s".into())
        );
    }
}
