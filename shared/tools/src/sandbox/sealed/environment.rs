//! The variables that a sandboxed command inherits.

use std::ffi::{OsStr, OsString};
use std::sync::Arc;

use coddy_config::Config;
use coddy_config::text::is_listed;
use tokio::process::Command;

use super::settings::{sounds_secret, without_logins};
use crate::sandbox::{Layout, Network};

const NAMES: &str = "PATH HOME USER LOGNAME SHELL LANG LANGUAGE TZ TZDIR TERM COLORTERM NO_COLOR CI \
    CODDY_AGENT_COMMAND PAGER SOURCE_DATE_EPOCH CC CXX AR AS LD CPP FC CFLAGS CXXFLAGS CPPFLAGS LDFLAGS \
    MAKEFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_LIBRARY_PATH LIBCLANG_PATH \
    PROTOC VIRTUAL_ENV CLASSPATH M2_HOME GOROOT GOPATH GOBIN GOFLAGS GOCACHE GOMODCACHE GOPROXY \
    GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB GOTOOLCHAIN GOOS GOARCH GOAMD64 GOEXPERIMENT GOWORK \
    GO111MODULE GOMAXPROCS XDG_CACHE_HOME XDG_DATA_HOME XDG_CONFIG_HOME XDG_DATA_DIRS LOCALE_ARCHIVE \
    SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO GIT_CONFIG_NOSYSTEM \
    GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_AUTHOR_DATE GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL \
    GIT_COMMITTER_DATE GIT_PAGER GIT_EDITOR GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS";
/// Families of variables. Those whose name sounds secret are left out.
const PREFIXES: &str = "LC_ CARGO_ RUST NODE_ NPM_CONFIG_ PNPM_ YARN_ COREPACK_ NVM_ VOLTA_ BUN_ DENO_ \
    PYTHON PYENV_ PYTEST_ PIP_ UV_ POETRY_ CONDA_ JAVA_ JDK_ GRADLE_ MAVEN_ ANDROID_ DOTNET_ CGO_ \
    RUBY GEM_ RBENV_ PERL ASDF_ MISE_ NIX_ CMAKE_ PKG_CONFIG OPENSSL_ OPENBLAS_ OMP_ CUDA_ PLAYWRIGHT_";
/// They may hold a login, and are of use only on the host's network.
const PROXIES: &str = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY";

pub struct Environment {
    config: Arc<Config>,
    added: Vec<(&'static str, OsString)>,
}

impl Environment {
    pub fn new(layout: &Layout, config: &Arc<Config>) -> Self {
        let mut added = vec![("TMPDIR", "/tmp".into())];
        added.extend(layout.variables.iter().map(|&(name, value)| (name, value.into())));
        // Its store is another mount here, so pnpm would pick a new one and ask to install anew.
        let names = ["npm_config_store_dir", "pnpm_config_store_dir"];
        let store = config.home.user.as_ref().map(|home| home.join(".local/share/pnpm/store"));
        if let Some(store) = store.filter(|it| it.is_dir())
            && layout.files.join("pnpm-lock.yaml").is_file()
            && names.iter().all(|name| config.env.get(name).is_none())
        {
            added.extend(names.map(|name| (name, store.clone().into())));
        }
        Self { config: config.clone(), added }
    }

    /// What `command` was given beside coddy's own variables stays.
    pub fn impose(&self, command: &mut Command, network: Network) {
        let is_inherited = |name, value| self.config.env.inherited().any(|it| it == (name, value));
        let given = command.as_std().get_envs().filter_map(|(name, value)| Some((name, value?)));
        let kept = Vec::from_iter(given.filter_map(|(name, value)| {
            let passed = if is_inherited(name, value) {
                self.passed(name, value, network)?
            } else {
                value.into()
            };
            Some((name.to_owned(), passed))
        }));
        command.env_clear().envs(kept).envs(self.added.iter().cloned());
    }

    fn passed(&self, name: &OsStr, value: &OsStr, network: Network) -> Option<OsString> {
        let name = name.to_str()?;
        let capitals = name.to_ascii_uppercase();
        if self.config.tools.sandbox.variables.iter().any(|listed| listed == name)
            || network == Network::Host && is_listed(PROXIES, &capitals)
        {
            return Some(value.into());
        }
        let is_of_family = PREFIXES.split_whitespace().any(|prefix| capitals.starts_with(prefix));
        let is_passed = is_listed(NAMES, name) || is_of_family && !sounds_secret(name);
        is_passed
            .then(|| value.to_str().map_or_else(|| value.into(), |it| without_logins(it).into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn builds_keep_their_variables_and_logins_stay_outside() {
        let inherited = [
            ("RUSTFLAGS", "-g"),
            ("CARGO_REGISTRY_TOKEN", "made-up"),
            ("DATABASE_URL", "made-up"),
            ("PIP_INDEX_URL", "https://a:b@host"),
            ("https_proxy", "http://a:b@proxy"),
            ("LISTED", "1"),
            ("TMPDIR", "/shared"),
        ];
        let mut config = Config { env: inherited.into_iter().collect(), ..Config::default() };
        config.tools.sandbox.variables = vec!["LISTED".into()];
        let environment = Environment::new(&Layout::default(), &Arc::new(config));
        let always = "GIVEN=1 LISTED=1 PIP_INDEX_URL=https://host RUSTFLAGS=-g TMPDIR=/tmp";
        for (network, more) in
            [(Network::Loopback, ""), (Network::Host, " https_proxy=http://a:b@proxy")]
        {
            let mut command = Command::new("true");
            environment.impose(command.envs(inherited).env("GIVEN", "1"), network);
            let kept = command.as_std().get_envs();
            let kept = kept
                .map(|(name, value)| format!("{}={}", name.display(), value.unwrap().display()));
            assert_eq!(Vec::from_iter(kept).join(" "), format!("{always}{more}"));
        }
    }
}
