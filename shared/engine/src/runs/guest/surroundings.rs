//! What another maker's agent finds in its sandbox beside the copy: its program, its login and its settings.

use std::path::{Path, PathBuf};

use coddy_config::{Config, RealPath, RunnerSettings};
use coddy_store::Bundle;
use coddy_tools::sandbox::{Layout, Mount};
use coddy_tools::shell::ServerProcess;

/// Paths in the user's home.
struct Maker {
    /// As it stands in the names of its programs and packages.
    word: &'static str,
    /// It renews these in place, and the user's own would be void if it could not store the new ones.
    logins: &'static str,
    /// A change to these would run code in the user's own sessions.
    settings: &'static str,
    /// All that it writes to, for where it has no home of its own.
    state: &'static str,
}

const CODEX_LOGIN: &str = ".codex/auth.json";

const MAKERS: [Maker; 5] = [
    Maker {
        word: "claude",
        logins: ".claude/.credentials.json",
        settings: ".claude/settings.json .claude/CLAUDE.md .claude/agents .claude/skills",
        state: ".claude .claude.json",
    },
    Maker {
        word: "codex",
        logins: "",
        settings: ".codex/config.toml .codex/AGENTS.md .codex/rules",
        state: ".codex",
    },
    Maker {
        word: "opencode",
        logins: ".local/share/opencode/auth.json",
        settings: ".config/opencode/opencode.json .config/opencode/opencode.jsonc \
                   .config/opencode/config.json .config/opencode/AGENTS.md",
        state: ".local/share/opencode .local/state/opencode .cache/opencode .config/opencode",
    },
    Maker {
        word: "gemini",
        logins: ".gemini/oauth_creds.json .gemini/google_accounts.json",
        settings: ".gemini/settings.json .gemini/GEMINI.md",
        state: ".gemini",
    },
    Maker {
        word: "qwen",
        logins: ".qwen/oauth_creds.json",
        settings: ".qwen/settings.json .qwen/QWEN.md",
        state: ".qwen",
    },
];

/// Its home is the child's own and lasts between runs, so it sees no other conversation of the user's.
pub(in crate::runs) fn add(
    layout: &mut Layout,
    runner: &RunnerSettings,
    child: &Bundle,
    is_sealed: bool,
    config: &Config,
) {
    let (maker, locate) =
        (maker_of(&runner.command), |path: &String| config.home.locate(path, &config.home.dir));
    let at_home = |list: fn(&Maker) -> &'static str| {
        let names = maker.into_iter().flat_map(move |maker| list(maker).split_whitespace());
        names.filter_map(|name| Some(config.home.user.as_ref()?.join(name)))
    };
    let written = at_home(if is_sealed { |it| it.logins } else { |it| it.state });
    layout.writable.extend(written.chain(runner.writable.iter().map(locate)));
    let read = at_home(|it| it.settings).chain(runner.readable.iter().map(locate));
    let mount = |at: PathBuf| Some(Mount { source: at.real_path().ok()?, at });
    layout.read_only.extend(read.chain(installed(&runner.command, config)).filter_map(mount));
    // Codex would have a model answer its prompts. A runner's own variables come later, and win.
    layout.variables.extend(is_codex(runner).then_some(("INITIAL_AGENT_MODE", "workspace-write")));
    layout.home = Some(child.dir().join("home"));
}

/// The login that cannot be mounted, and needs a [`super::loan::Loan`].
pub(super) fn lent_login(runner: &RunnerSettings) -> Option<&'static str> {
    is_codex(runner).then_some(CODEX_LOGIN)
}

fn is_codex(runner: &RunnerSettings) -> bool {
    maker_of(&runner.command).is_some_and(|it| it.word == "codex")
}

/// The one that the command names last, since a folder above may have any name.
fn maker_of(command: &[String]) -> Option<&'static Maker> {
    let line = command.join(" ").to_lowercase();
    let named = MAKERS.iter().filter_map(|maker| Some((line.rfind(maker.word)?, maker)));
    named.max_by_key(|(at, _)| *at).map(|(_, maker)| maker)
}

/// The files that the command names, each with the packages that it was installed among.
fn installed(command: &[String], config: &Config) -> Vec<PathBuf> {
    let is_path = |word: &&String| Path::new(word).is_absolute();
    let words = command.iter().take(1).chain(command.iter().skip(1).filter(is_path));
    let files = words.filter_map(|word| ServerProcess::locate(word, config));
    let mut places = Vec::new();
    for file in files {
        let real = coddy_config::canonical(&file);
        let packages = real.ancestors().filter(|it| it.ends_with("node_modules")).last();
        places.push(packages.unwrap_or(&real).to_owned());
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_login_of_the_agent_that_is_started_is_shown() {
        for (command, expected) in [
            ("codex-acp", Some("codex")),
            ("/home/claude/bin/opencode acp", Some("opencode")),
            ("node /home/codex/node_modules/claude-agent-acp/dist/index.js", Some("claude")),
            ("goose acp", None),
        ] {
            let command = Vec::from_iter(command.split(' ').map(str::to_owned));
            assert_eq!(maker_of(&command).map(|it| it.word), expected);
        }
    }
}
