//! The programs that a repository's own settings name. Whoever made the folder chose them, so
//! they run only when the user has agreed.

use std::path::Path;

use coddy_config::Config;
use coddy_config::text::is_listed;

/// Keys without their subsection. They act when git or LFS fetches.
const FETCHING: &str = "core.sshcommand core.askpass core.gitproxy core.alternaterefscommand \
                        credential.helper remote.uploadpack remote.vcs protocol.allow lfs.path \
                        lfs.standalonetransferagent lfs.clean lfs.smudge";
/// What `git lfs install` and `git-crypt init` write after the name of their program.
const WELL_KNOWN: [(&str, &[&str]); 3] = [
    (
        "git-lfs",
        &[
            "clean -- %f",
            "smudge -- %f",
            "smudge --skip -- %f",
            "filter-process",
            "filter-process --skip",
        ],
    ),
    ("git-crypt", &["clean", "smudge"]),
    ("cat", &[""]),
];

#[derive(Default)]
pub(super) struct OwnPrograms {
    /// The key of each.
    filters: Vec<String>,
    acts_on_fetch: bool,
    /// Hooks that are defined in settings, which `core.hooksPath` does not turn off.
    hooks: Vec<String>,
}

impl OwnPrograms {
    /// `fields` are those of `git config --list --show-scope -z`.
    pub fn among(fields: &[String], config: &Config) -> Result<Self, String> {
        let mut found = Self::default();
        for [scope, setting] in fields.as_chunks().0 {
            if matches!(scope.as_str(), "system" | "global" | "command") {
                continue;
            }
            let (key, value) = setting.split_once('\n').unwrap_or((setting, ""));
            let section = key.split('.').next().unwrap_or_default();
            let (owner, name) = key.rsplit_once('.').unwrap_or_default();
            let kind = format!("{section}.{name}");
            match kind.as_str() {
                _ if value.is_empty() => {}
                // It could not be named to turn it off.
                _ if matches!(section, "filter" | "hook") && key.contains('\u{fffd}') => {
                    return Err(format!("the git setting {key:?} is not UTF-8; rename it"));
                }
                "filter.clean" | "filter.smudge" | "filter.process"
                    if !is_well_known(value, config) =>
                {
                    found.filters.push(key.into());
                }
                "hook.command" => found.hooks.push(owner.into()),
                _ if is_listed(FETCHING, &kind) => found.acts_on_fetch = true,
                _ => {}
            }
        }
        Ok(found)
    }

    pub fn act_on_fetch(&self) -> bool {
        self.acts_on_fetch
    }

    /// The settings that turn the filters and hooks off.
    pub fn overrides(&self) -> Vec<(String, &'static str)> {
        let mut keys: Vec<&str> = self.filters.iter().map(String::as_str).collect();
        if self.act_on_fetch() {
            // LFS reads these settings itself.
            keys.extend(["filter.lfs.clean", "filter.lfs.smudge", "filter.lfs.process"]);
        }
        let filters = keys.into_iter().flat_map(|key| {
            let (filter, _) = key.rsplit_once('.').unwrap_or_default();
            [(key.to_owned(), ""), (format!("{filter}.required"), "false")]
        });
        filters.chain(self.hooks.iter().map(|hook| (format!("{hook}.enabled"), "false"))).collect()
    }
}

/// The program must be the user's own: named alone, or in a folder of the PATH.
fn is_well_known(command: &str, config: &Config) -> bool {
    let (program, arguments) = command.split_once(' ').unwrap_or((command, ""));
    let program = Path::new(program.trim_matches('"'));
    let path = config.env.inherited().find(|(name, _)| *name == "PATH").unwrap_or_default().1;
    WELL_KNOWN.iter().any(|(name, uses)| {
        uses.contains(&arguments)
            && (program == Path::new(name)
                || std::env::split_paths(path)
                    .any(|it| it.is_absolute() && it.join(name) == program))
    })
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn only_the_repositorys_own_programs_are_turned_off() {
        let env = coddy_config::Env::from_iter([("PATH", "/usr/bin:.")]);
        let config = Config { env, ..Config::default() };
        for (scope, setting, is_turned_off) in [
            ("local", "filter.x.smudge\n./decode", true),
            ("worktree", "filter.lfs.process\ngit-lfs filter-process; id", true),
            ("local", "filter.git-crypt.smudge\n\"./git-crypt\" smudge", true),
            ("local", "lfs.customtransfer.x.path\n./fetch", true),
            ("global", "filter.x.smudge\n./decode", false),
            ("local", "filter.lfs.process\ngit-lfs filter-process", false),
            ("local", "filter.git-crypt.smudge\n\"/usr/bin/git-crypt\" smudge", false),
        ] {
            let found = OwnPrograms::among(&[scope.into(), setting.into()], &config).unwrap();
            assert_eq!(!found.overrides().is_empty(), is_turned_off, "{setting}");
        }
    }
}
