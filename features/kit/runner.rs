//! Picks scenarios by the arguments that `cargo test` passes on, runs them and reports.

use std::process::{Command, ExitCode};
use std::sync::LazyLock;

use coddy_tools::sandbox::Sandbox;
use cucumber::{Event, World as _, Writer, WriterExt, cli, event, gherkin, parser};

use super::world::World;

/// Scenarios mostly wait for other processes, so more of them run than there are cores.
const SCENARIOS_AT_ONCE: usize = 8;

static HAS_NAMESPACES: LazyLock<bool> =
    LazyLock::new(|| can_unshare(&["-Urmnipf", "--mount-proc"]));

pub async fn run() -> ExitCode {
    let selection = Selection::parse(std::env::args().skip(1));
    let lists = selection.list;
    let report = World::cucumber()
        .max_concurrent_scenarios(SCENARIOS_AT_ONCE)
        .after(|_, _, _, _, world| {
            Box::pin(async move {
                if let Some(world) = world {
                    world.finish().await;
                }
            })
        })
        .with_writer(Report::default().normalized::<World>())
        .with_default_cli()
        .filter_run(super::FEATURES, move |feature, _, scenario| {
            let name = name(feature, scenario);
            let lacking = feature.tags.iter().chain(&scenario.tags).find(|tag| !system_has(tag));
            match lacking {
                None => selection.admits(&name),
                Some(tag) => {
                    eprintln!("skipped {name}: this system lacks @{tag}");
                    false
                }
            }
        })
        .await;
    let Report { passed, failed, .. } = report.inner_writer();
    if !lists {
        println!("\n{passed} passed, {failed} failed");
    }
    if *failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// A tag names what a scenario needs of the system.
fn system_has(tag: &str) -> bool {
    match tag {
        "landlock" => Sandbox::is_enforced(),
        "linux" => cfg!(target_os = "linux"),
        "linux_6_12" => {
            let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
            release.split('.').map_while(|it| it.parse::<u32>().ok()).ge([6, 12])
        }
        "mcp_sdk" => python_with_mcp().is_some(),
        "mounts" => can_unshare(&["-Urm"]),
        // Not coddy's own probe, or a fault in the sandbox would skip the scenarios that show it.
        "sandbox" => *HAS_NAMESPACES,
        "git-crypt" | "git-lfs" | "npm" | "python3" => folder_of(tag).is_some(),
        _ => panic!("unknown tag @{tag}"),
    }
}

/// A Python that has the official MCP SDK. `.ci/run` makes one.
pub fn python_with_mcp() -> Option<std::path::PathBuf> {
    std::env::var_os("CODDY_MCP_PYTHON").map(Into::into)
}

/// Where a program is installed. rustup's `cargo` is a stand-in that needs the user's home.
pub fn folder_of(program: &str) -> Option<std::path::PathBuf> {
    let toolchain = std::path::Path::new(env!("CARGO")).parent()?.to_owned();
    let path = std::env::var_os("PATH")?;
    let mut folders = [toolchain].into_iter().chain(std::env::split_paths(&path));
    folders.find(|folder| folder.join(program).is_file())
}

fn can_unshare(flags: &[&str]) -> bool {
    let probe = Command::new("unshare").args(flags).arg("true").output();
    probe.is_ok_and(|output| output.status.success())
}

/// Such as `cancel.feature:12 A streaming answer stops`.
fn name(feature: &gherkin::Feature, scenario: &gherkin::Scenario) -> String {
    let file = feature.path.as_ref().and_then(|path| path.file_name()).unwrap_or_default();
    format!("{}:{} {}", file.display(), scenario.position.line, scenario.name)
}

/// The arguments of libtest that choose tests. The others are accepted and change nothing.
#[derive(Default)]
struct Selection {
    filters: Vec<String>,
    skips: Vec<String>,
    exact: bool,
    only_ignored: bool,
    list: bool,
}

impl Selection {
    fn parse(mut arguments: impl Iterator<Item = String>) -> Self {
        let mut selection = Self::default();
        while let Some(argument) = arguments.next() {
            match argument.as_str() {
                "--exact" => selection.exact = true,
                "--ignored" => selection.only_ignored = true,
                "--list" => selection.list = true,
                "--skip" => selection.skips.extend(arguments.next()),
                "--color" | "--format" | "--logfile" | "--test-threads" | "-Z" => {
                    arguments.next();
                }
                flag if flag.starts_with('-') => {
                    selection.skips.extend(flag.strip_prefix("--skip=").map(str::to_owned));
                }
                _ => selection.filters.push(argument),
            }
        }
        selection
    }

    fn admits(&self, name: &str) -> bool {
        let fits =
            |filter: &String| if self.exact { name == filter } else { name.contains(filter) };
        let wanted = self.filters.is_empty() || self.filters.iter().any(fits);
        let chosen = wanted && !self.only_ignored && !self.skips.iter().any(fits);
        if chosen && self.list {
            println!("{name}: test");
        }
        chosen && !self.list
    }
}

/// One line for each scenario, and the reasons under one that failed.
#[derive(Default)]
struct Report {
    passed: usize,
    failed: usize,
    reasons: Vec<String>,
}

impl Report {
    fn note(&mut self, name: &str, event: event::Scenario<World>) {
        use event::{Hook, Scenario, Step};
        match event {
            Scenario::Background(step, outcome) | Scenario::Step(step, outcome) => {
                let reason = match outcome {
                    Step::Skipped => "no step is defined for this text".to_owned(),
                    Step::Failed(.., error) => error.to_string(),
                    Step::Started | Step::Passed(..) => return,
                };
                self.reasons.push(format!("line {}: {}\n{reason}", step.position.line, step.value));
            }
            Scenario::Hook(_, Hook::Failed(_, panic)) => {
                let reason = panic.downcast_ref::<String>().map_or("a panic", String::as_str);
                self.reasons.push(format!("after the last step: {reason}"));
            }
            Scenario::Finished if self.reasons.is_empty() => {
                self.passed += 1;
                println!("ok      {name}");
            }
            Scenario::Finished => self.fail(name),
            _ => {}
        }
    }

    fn fail(&mut self, name: &str) {
        self.failed += 1;
        println!("FAILED  {name}");
        for reason in self.reasons.drain(..) {
            reason.lines().for_each(|line| println!("          {line}"));
        }
    }
}

impl Writer<World> for Report {
    type Cli = cli::Empty;

    async fn handle_event(
        &mut self,
        event: parser::Result<Event<event::Cucumber<World>>>,
        _: &Self::Cli,
    ) {
        use event::{Cucumber, Feature, Rule};
        match event.map(Event::into_inner) {
            Ok(Cucumber::Feature(
                feature,
                Feature::Scenario(scenario, run) | Feature::Rule(_, Rule::Scenario(scenario, run)),
            )) => self.note(&name(&feature, &scenario), run.event),
            Ok(_) => {}
            Err(error) => self.fail(&format!("{error:?}")),
        }
    }
}
