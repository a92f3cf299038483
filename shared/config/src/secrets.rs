//! Keys and tokens, and how they are kept out of everything that is shown or stored.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fmt;
use std::sync::Arc;

use parking_lot::RwLock;
use serde::{Deserialize, Serialize, Serializer};
use url::Url;

pub const REDACTED: &str = "[redacted by coddy]";

/// Anything shorter would match ordinary text, and hiding that would corrupt what tools return.
const MIN_SECRET_BYTES: usize = 8;

/// What people give to local servers that want some key and check none.
const PLACEHOLDERS: &[&str] = &[
    "anything",
    "llama.cpp",
    "lm-studio",
    "lmstudio",
    "localhost",
    "not-needed",
    "not-required",
    "password",
    "placeholder",
    "sk-no-key-required",
];

/// How the names of variables end that hold a secret, whatever it looks like.
const SECRET_ENDINGS: &[&str] = &["key", "pass", "passphrase", "passwd", "pin", "pwd"];
/// The last words of variables that hold a setting. Hiding one would corrupt ordinary text.
const SETTING_WORDS: &str = "agent branch bucket deployment dir domain editor email env \
    environment file format host hostname lang language level locale location log mode model \
    models name namespace org owner path profile project provider proxy region repo timezone tz \
    user username version zone";
/// A run of this many letters and digits in a path is taken for a token, as in a webhook's URL.
const MIN_TOKEN_CHARS: usize = 16;

/// A value that is neither printed nor serialised.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    pub fn expose(&self) -> &str {
        self.0.trim()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(REDACTED)
    }
}

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(REDACTED)
    }
}

/// Every secret this process has seen. Clones share one list, which only grows.
#[derive(Clone, Default)]
pub struct Secrets(Arc<RwLock<Known>>);

#[derive(Clone, Default)]
struct Known {
    /// Longest first, so that a secret which contains another is hidden whole.
    values: Vec<String>,
    /// Those of `values` that coddy itself uses. The others are only in the home's `.env`.
    own: BTreeSet<String>,
    variables: BTreeSet<String>,
}

impl Secrets {
    /// A list of its own, which starts with what this one has.
    pub(crate) fn fork(&self) -> Self {
        Self(Arc::new(RwLock::new(self.0.read().clone())))
    }

    /// A key or token that coddy itself uses.
    pub fn add(&self, value: &str) {
        if self.hide(value) {
            self.0.write().own.insert(value.trim().to_owned());
        }
    }

    /// Any other secret. Says whether it can be one.
    pub(crate) fn hide(&self, value: &str) -> bool {
        let value = value.trim();
        let mut known = self.0.write();
        let is_real = value.len() >= MIN_SECRET_BYTES && !PLACEHOLDERS.contains(&value);
        if is_real && !known.values.iter().any(|each| each == value) {
            known.values.push(value.to_owned());
            known.values.sort_by_key(|each| std::cmp::Reverse(each.len()));
        }
        is_real
    }

    /// Whether a variable holds a key or token that coddy itself uses.
    pub fn is_own(&self, name: &str, value: &str) -> bool {
        let known = self.0.read();
        known.variables.contains(name) || known.own.iter().any(|key| value.contains(key))
    }

    pub(crate) fn add_variable(&self, name: &str, value: Option<&str>) {
        self.add(value.unwrap_or_default());
        self.0.write().variables.insert(name.to_owned());
    }

    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.0.read().values.iter().fold(Cow::Borrowed(text), |text, secret| {
            if text.contains(secret) { Cow::Owned(text.replace(secret, REDACTED)) } else { text }
        })
    }

    pub fn redact_in_place(&self, text: &mut String) {
        if let Cow::Owned(redacted) = self.redact(text) {
            *text = redacted;
        }
    }

    /// How many bytes at the end of `text` could be the start of a secret. A stream holds them
    /// back until more arrives.
    pub fn undecided_tail(&self, text: &str) -> usize {
        let overlap = |secret: &String| {
            (1..secret.len()).rev().find(|&n| text.as_bytes().ends_with(&secret.as_bytes()[..n]))
        };
        self.0.read().values.iter().filter_map(overlap).max().unwrap_or(0)
    }

    /// Whether a variable must be kept from commands, by its name or by what it holds.
    pub fn withholds(&self, name: &OsStr, value: &OsStr) -> bool {
        let (known, value) = (self.0.read(), value.to_string_lossy());
        known.variables.iter().any(|each| name == each.as_str())
            || known.values.iter().any(|secret| value.contains(secret))
    }
}

/// Whether a config key or a `.env` variable is named like a secret.
pub(crate) fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["api_key", "token", "secret", "password", "password_hash"]
        .iter()
        .any(|end| name.ends_with(end))
}

/// What to hide of a variable in the home's `.env`: all of it, unless it is plainly no secret.
pub(crate) fn secrets_in(name: &str, value: &str) -> Vec<String> {
    let name = name.to_ascii_lowercase();
    let is_token = |word: &str| word.len() >= MIN_TOKEN_CHARS && word.contains(char::is_numeric);
    let has_token = |path: &str| path.split(['/', '\\', '.', ':']).any(is_token);
    let url = Url::parse(value).ok().filter(Url::has_host);
    let is_plain = if names_a_secret(&name) || SECRET_ENDINGS.iter().any(|it| name.ends_with(it)) {
        value.starts_with(['/', '~']) && std::path::Path::new(value).exists()
    } else if let Some(url) = &url {
        let has_login = !url.username().is_empty() || url.password().is_some();
        !has_login && url.query().is_none() && !has_token(url.path())
    } else {
        let is_path = ["/", "~/", "./", "../"].iter().any(|start| value.starts_with(start))
            || value.get(1..3) == Some(":\\");
        let is_number = value.len() < MIN_TOKEN_CHARS && value.parse::<f64>().is_ok();
        let is_address = value.parse::<std::net::IpAddr>().is_ok()
            || value.parse::<std::net::SocketAddr>().is_ok();
        let is_setting = SETTING_WORDS.split(' ').any(|it| name.rsplit('_').next() == Some(it));
        let has_login = value.split_once('@').is_some_and(|(login, _)| login.contains(':'));
        (is_path && !has_token(value)) || is_number || is_address || (is_setting && !has_login)
    };
    if is_plain {
        return Vec::new();
    }
    // A password of letters alone, such as `postgres`, is also an ordinary word.
    let password = url.as_ref().and_then(Url::password);
    let password = password.filter(|word| !word.chars().all(|c| c.is_ascii_lowercase()));
    [value].into_iter().chain(password).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_of_the_env_file_is_a_secret_unless_it_is_plainly_none() {
        for (name, value, hidden) in [
            ("STRIPE", "made-up-0002", 1),
            ("AWS_SECRET_ACCESS_KEY", "/made/up", 1),
            ("CARD_PIN", "12345678", 1),
            ("DB", "postgres://me:made-up-1@db/app", 2),
            ("DB", "postgres://postgres:postgres@db/app", 1),
            ("HTTPS_PROXY", "me:made-up-1@proxy:80", 1),
            ("HOOK", "https://chat.example/services/T1/abcdefgh12345678", 1),
            ("FEED", "https://example.com/?sig=x", 1),
            ("OPENAI_BASE_URL", "http://localhost:8080/v1", 0),
            ("CERTS", "/etc/ssl/certs.pem", 0),
            ("MAX_TOKENS", "10000000", 0),
            ("BOX", "10.0.0.1:8080", 0),
            ("MY_MODEL", "claude-sonnet-5-6", 0),
            ("NO_PROXY", "localhost,.example.com", 0),
        ] {
            assert_eq!(secrets_in(name, value).len(), hidden, "{name}={value}");
        }
    }

    #[test]
    fn real_keys_are_hidden_and_placeholders_are_not() {
        let secrets = Secrets::default();
        ["sk-12345678", "sk-12345678-long", "dummy", "lm-studio"]
            .iter()
            .for_each(|s| secrets.add(s));
        assert_eq!(
            secrets.redact("sk-12345678-long dummy lm-studio"),
            format!("{REDACTED} dummy lm-studio")
        );
        assert_eq!(secrets.undecided_tail("key: sk-12"), 5);
        assert!(secrets.withholds("ANY".as_ref(), "Bearer sk-12345678".as_ref()));
        assert!(!secrets.withholds("ANY".as_ref(), "dummy".as_ref()));
    }
}
