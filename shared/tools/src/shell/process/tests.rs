//! Real shells. A process counts as gone when the FIFO that it held open reaches its end.

use std::io::{BufRead, BufReader};

use coddy_config::Env;
use tempfile::TempDir;

use super::*;

const PATH: (&str, &str) = ("PATH", "/usr/bin:/bin");
const FOR_EVER: Duration = Duration::from_secs(600);

/// A grandchild that ignores SIGTERM, holds the FIFO open, and says on it that it is ready.
const STUBBORN: &str = "(trap '' TERM; echo ready; exec sleep 600) >fifo &";

fn config(variables: &[(&str, &str)]) -> Config {
    Config { env: Env::from_iter(variables.iter().copied()), ..Config::default() }
}

fn start(command: &str, cwd: &Path) -> Process {
    Process::start(command, cwd, None, &config(&[PATH])).unwrap()
}

async fn finish(mut process: Process) -> (String, String) {
    let mut output = Vec::new();
    loop {
        match process.next().await.unwrap() {
            Progress::Output(bytes) => output.extend(bytes),
            Progress::Exited(exit) => {
                return (String::from_utf8(output).unwrap(), exit.to_string());
            }
        }
    }
}

struct Fifo(TempDir);

impl Fifo {
    async fn new() -> Self {
        let folder = TempDir::new().unwrap();
        assert_eq!(finish(start("mkfifo fifo go", folder.path())).await.1, "exit code 0");
        Self(folder)
    }

    fn folder(&self) -> &Path {
        self.0.path()
    }

    /// Waits for the first line. The iterator ends when every writer is gone.
    fn wait_until_ready(&self) -> impl Iterator<Item = io::Result<String>> {
        let file = std::fs::File::open(self.folder().join("fifo")).unwrap();
        let mut lines = BufReader::new(file).lines();
        assert_eq!(lines.next().unwrap().unwrap(), "ready");
        lines
    }

    /// Lets a shell that waits in `read x <go` go on.
    fn release(&self) {
        std::fs::write(self.folder().join("go"), "\n").unwrap();
    }
}

#[tokio::test]
async fn output_comes_in_order_and_then_the_exit() {
    for (command, output, exit) in [
        ("echo a; echo b >&2; echo c; exit 3", "a\nb\nc\n", "exit code 3"),
        ("cat; pwd", "/\n", "exit code 0"),
        ("printf x; kill -9 $$", "x", "killed by signal 9"),
        ("exec >&- 2>&-; exit 4", "", "exit code 4"),
        ("{ : </dev/tty; } 2>/dev/null || echo no terminal", "no terminal\n", "exit code 0"),
        ("yes | head -c 1000000", &"y\n".repeat(500_000), "exit code 0"),
    ] {
        assert_eq!(finish(start(command, Path::new("/"))).await, (output.into(), exit.into()));
    }
}

/// Each line must print and end as it does when the shell is given it untouched.
#[tokio::test]
async fn failed_stages_are_named_and_the_line_does_the_same() {
    let both = [
        ("fail 2 | tail", "fail 2=2"),
        ("fail 2 2>&1 | fail 3 >/dev/null | cat; echo $?", "fail 2 2>&1=2,fail 3 >/dev/null=3"),
        ("fail 2; echo $?; fail 3 || true", "fail 2=2,fail 3=3"),
        ("ls && fail 2 >f && echo no", "fail 2 >f=2"),
        ("ls && \\\n  fail 2 \\\n  | cat # é", "fail 2=2"),
        ("yes | head -1; grep x fail | cat; test -d x; ! fail 1; true", ""),
        ("grep x missing 2>&- | cat", "grep x missing 2>&-=2"),
        ("set -eu; fail 2 | cat; fail 3; echo no", "fail 2=2,fail 3=3"),
        ("set -e; f() { fail 2; echo no; }; f; echo no", "fail 2=2"),
        ("echo 'f() { false; echo no; }' >f; set -e; . ./f; f; echo no", ""),
        ("echo 'set -e; f() { false; echo no; }' >f; . ./f; f; echo no", ""),
        ("echo 'f() { false; echo no; }' >f; set -e; . ./f; f | cat; echo", "f=1"),
        (". ./f; fail 2; echo $?; ls | cat; fail 3 | cat; ls && echo", "fail 2=2,fail 3=3"),
        ("set -e; f() { false; echo no; }; for s in f; do $s; done; echo no", "false=1"),
        ("if fail 1; then :; else fail 2; fi; while fail 3; do :; done", "fail 2=2"),
        ("for i in 1 2; do (cd .; fail 2 | cat); done", "fail 2=2"),
        ("x=$(fail 2 | cat); case a in a) fail 3;; esac; echo", "fail 2=2,fail 3=3"),
        ("sh <<E | cat\necho a; exit 2\nE\necho b", "sh <<E=2"),
        ("cat >f <<'E'\na; b | c\nE\ncat f; ls >f fail; cat f", ""),
        ("cat <<E >f && cat f\n$(echo a; echo b)\nE\n", ""),
        ("cat <<-E | cat |\n\ta\n\tb\n\tE\ncat; echo z", ""),
        ("cat <<E\nif a; then\n  E\nb\nE\necho z", ""),
        ("cat <<'E'\n  E\nb\nEND\nc\nE\necho z", ""),
        ("cat <<'E'\na << b\nE\nfail 2; echo z", "fail 2=2"),
        ("echo a >f; expr $(cat f) >f; cat f", ""),
        ("sh -c 'echo $$ >f' & wait; test $! = $(cat f)", ""),
        ("set -x; fail 2; echo a", "fail 2=2"),
    ];
    let bash = [
        ("fail 2 | cat; echo ${PIPESTATUS[@]}; mkdir -p d && echo $_", "fail 2=2"),
        ("set -o pipefail; trap 'echo caught' ERR; fail 2 |& cat", "fail 2=2"),
        ("TIMEFORMAT=t; time { fail 2; ls; }; ls", ""),
        ("TIMEFORMAT=t; time fail 2 |& grep -c t; echo", "fail 2=2"),
        ("set -E; trap 'echo caught' ERR; fail 2 | cat; echo", ""),
        ("f() { ls; ls; }; declare -f f", ""),
        (". ./f; trap 'echo caught' ERR; fail 2; mkdir -p d; echo $_", "fail 2=2"),
        ("sh <<<'exit 2' | cat; ls &>/dev/null; ls", "sh <<<'exit 2'=2"),
    ];
    let cases = both.iter().chain(&bash).map(|case| ("bash", case));
    for (shell, (line, expected)) in cases.chain(both.iter().map(|case| ("sh", case))) {
        let folder = TempDir::new().unwrap();
        let tools = "mkdir bin; echo 'exit $1' >fail; chmod +x fail; cp fail bin; touch f; mkdir d
            for p in cat expr grep head ls mkdir tail yes sh $0; do ln -s /usr/bin/$p bin; done";
        let run = |program: &str, arguments: &[&str], path: &str| {
            let mut command = std::process::Command::new(program);
            command.args(arguments).env_clear().env("PATH", path).current_dir(folder.path());
            command.output().unwrap()
        };
        run("/bin/sh", &["-c", tools, shell], PATH.1);
        let path = folder.path().join("bin").display().to_string();
        let untouched = run(shell, &["-c", &format!("exec 2>&1; {line}")], &path);
        let config = config(&[("PATH", &path)]);
        let mut process = Process::start(line, folder.path(), None, &config).unwrap();
        let mut output = Vec::new();
        let exit = loop {
            match process.next().await.unwrap() {
                Progress::Output(bytes) => output.extend(bytes),
                Progress::Exited(exit) => break exit,
            }
        };
        let failed = process.failed_stages();
        let failed: Vec<_> =
            failed.iter().map(|it| format!("{}={}", it.command, it.code)).collect();
        assert_eq!(
            (String::from_utf8(output), exit.code, failed.join(",").as_str()),
            (String::from_utf8(untouched.stdout), untouched.status.code(), *expected),
            "{shell}: {line}"
        );
    }
}

#[tokio::test]
async fn secrets_are_withheld_and_no_startup_file_is_read() {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("rc"), "echo startup").unwrap();
    let config = config(&[PATH, ("BASH_ENV", "./rc"), ("KEY", "sk-12345678"), ("KEPT", "yes")]);
    config.secrets.add("sk-12345678");
    let command = "echo ${KEY-no} ${CARGO-no} $KEPT $CODDY_AGENT_COMMAND $GIT_PAGER ${0##*/}";
    let process = Process::start(command, folder.path(), None, &config).unwrap();
    assert_eq!(finish(process).await.0, "no no yes 1 cat bash\n");
}

#[tokio::test]
async fn without_bash_on_the_path_sh_runs_the_command() {
    let process =
        Process::start("echo $0", Path::new("/"), None, &config(&[("PATH", "")])).unwrap();
    assert_eq!(finish(process).await.0, "/bin/sh\n");
}

#[tokio::test]
async fn a_missing_folder_is_named() {
    let error =
        Process::start("true", Path::new("/no/such"), None, &config(&[PATH])).err().unwrap();
    assert!(error.to_string().starts_with("cannot start a shell in /no/such: "), "{error}");
}

#[tokio::test]
async fn what_the_shell_leaves_running_is_killed_when_it_ends() {
    let fifo = Fifo::new().await;
    let mut process = start(&format!("{STUBBORN} read x <go"), fifo.folder());
    let rest = fifo.wait_until_ready();
    fifo.release();
    assert!(matches!(process.next().await.unwrap(), Progress::Exited(exit) if exit.success()));
    assert_eq!(rest.count(), 0);
}

#[tokio::test]
async fn a_leftover_outside_the_group_cannot_hold_back_the_exit() {
    let fifo = Fifo::new().await;
    let command = "set -m; (echo ready >&3; exec yes) 3>fifo & read x <go";
    let process = start(command, fifo.folder());
    let rest = fifo.wait_until_ready();
    fifo.release();
    assert_eq!(finish(process).await.1, "exit code 0");
    assert_eq!(rest.count(), 0, "it ends once nothing reads its output");
}

#[tokio::test]
async fn stop_lets_the_shell_clean_up_and_then_kills_the_rest() {
    let fifo = Fifo::new().await;
    let mut process =
        start(&format!("trap 'echo bye; exit 7' TERM; {STUBBORN} wait"), fifo.folder());
    let rest = fifo.wait_until_ready();
    process.stop(FOR_EVER).await;
    assert_eq!(rest.count(), 0);
    assert_eq!(finish(process).await, ("bye\n".into(), "exit code 7".into()));
}

#[tokio::test]
async fn stop_kills_a_shell_that_outlasts_the_grace() {
    let fifo = Fifo::new().await;
    let mut process = start(&format!("trap '' TERM; {STUBBORN} wait"), fifo.folder());
    let rest = fifo.wait_until_ready();
    process.stop(Duration::from_millis(1)).await;
    assert_eq!((rest.count(), finish(process).await.1), (0, "killed by signal 9".into()));
}

#[tokio::test]
async fn dropping_kills_the_group() {
    let fifo = Fifo::new().await;
    let process = start(&format!("{STUBBORN} wait"), fifo.folder());
    let rest = fifo.wait_until_ready();
    drop(process);
    assert_eq!(rest.count(), 0);
}

/// The test starts itself again, and that copy plays the coddy that is killed.
#[tokio::test]
async fn no_command_outlives_a_killed_coddy() {
    if let Some(folder) = std::env::var_os("PLAY_CODDY_IN").map(PathBuf::from) {
        let running = start(&format!("read x <go; {STUBBORN} wait"), &folder);
        finish(start("true", &folder)).await;
        let _later = start("echo >go; sleep 600", &folder);
        finish(running).await;
        return;
    }
    let fifo = Fifo::new().await;
    let mut coddy = std::process::Command::new(std::env::current_exe().unwrap())
        .arg("no_command_outlives_a_killed_coddy")
        .env_clear()
        .env("PLAY_CODDY_IN", fifo.folder())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let rest = fifo.wait_until_ready();
    coddy.kill().unwrap();
    coddy.wait().unwrap();
    assert_eq!(rest.count(), 0);
}
