//! The environment as a value, so that nothing below `main` reads the process's own.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::{ConfigError, text};

#[derive(Clone, Default)]
pub struct Env {
    inherited: BTreeMap<OsString, OsString>,
    /// From `<home>/.env`. These fill gaps for coddy itself and are never handed to commands.
    from_file: BTreeMap<String, String>,
    /// The file's variables that lost a part of their value to one that is not set.
    pub(crate) cut_short: Vec<String>,
}

/// A value with its variables filled in.
#[derive(Default)]
pub(crate) struct Expanded {
    pub text: String,
    /// The first variable that has no value.
    pub unset: Option<String>,
    /// Something was left out that may have been meant as text.
    pub is_cut: bool,
}

/// Marks a dollar of the file that is neither quoted nor escaped.
const LIVE_DOLLAR: char = '\0';

impl Env {
    pub fn of_process() -> Self {
        // Windows ignores the case of names, and spells one of them `Path`.
        let usual = |name: OsString| if cfg!(windows) { name.to_ascii_uppercase() } else { name };
        std::env::vars_os().map(|(name, value)| (usual(name), value)).collect()
    }

    /// The value of a variable. An empty one counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        let inherited = self.inherited.get(OsStr::new(name)).and_then(|value| value.to_str());
        let from_file = self.from_file.get(name).map(String::as_str);
        [inherited, from_file].into_iter().flatten().find(|value| !value.is_empty())
    }

    /// The variables that the process was started with.
    pub fn inherited(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.inherited.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }

    /// Whether an agent's command started this process, which then may not grant anything.
    pub fn is_agent_command(&self) -> bool {
        self.inherited.contains_key(OsStr::new(crate::AGENT_COMMAND_VARIABLE))
    }

    /// The value that `<home>/.env` fills in, which a library that reads the process's own
    /// variables does not see.
    pub fn filled_in(&self, name: &str) -> Option<&str> {
        self.get(name).filter(|_| self.inherited.get(OsStr::new(name)).is_none_or(|v| v.is_empty()))
    }

    pub(crate) fn file_variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.from_file.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub(crate) fn with_file(&self, file: &Path) -> Result<Self, ConfigError> {
        let content = text::read_if_present(file)?.unwrap_or_default();
        let content = text::without_bom(&content);
        // The parser would drop the `$def` of `abc$def`, so it gets only empty references. Each
        // vanishes where a dollar is live, and stays where it is quoted or escaped.
        let marker = format!("${{}}{LIVE_DOLLAR}");
        let content = content.replace('$', &marker);
        let variables = dotenvy::from_read_iter(content.as_bytes()).collect::<Result<Vec<_>, _>>();
        // The parser's own message quotes the line, which is likely to hold a key.
        let variables = variables.map_err(|error| {
            let quoted = match &error {
                dotenvy::Error::LineParse(quoted, _) => quoted.lines().next().unwrap_or_default(),
                _ => "",
            };
            ConfigError::Invalid {
                file: file.to_owned(),
                line: content.lines().position(|line| line.contains(quoted)).unwrap_or(0) + 1,
                key: String::new(),
                problem: "expected KEY=VALUE, with quotes around a value that has spaces".into(),
            }
        })?;
        let mut env = Self { inherited: self.inherited.clone(), ..Self::default() };
        let home = file.parent().unwrap_or(file);
        for (name, value) in variables {
            let value = env.fill(&value.replace(&marker, "$"), LIVE_DOLLAR, home);
            if value.is_cut {
                env.cut_short.push(name.clone());
            }
            env.from_file.insert(name, value.text);
        }
        Ok(env)
    }

    /// Replaces `${NAME}` and `$NAME`, and `$$` with a dollar. `${CWD}` waits for a session.
    pub(crate) fn expand(&self, text: &str, home: &Path) -> Expanded {
        self.fill(text, '$', home)
    }

    /// Inside a longer value, a `$name` that is not set is text, as in a password.
    fn fill(&self, text: &str, dollar: char, home: &Path) -> Expanded {
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let (mut filled, mut rest) = (Expanded::default(), text);
        while let Some((before, after)) = rest.split_once(dollar) {
            filled.text.push_str(before);
            let braced = after.strip_prefix('{').and_then(|inner| inner.split_once('}'));
            let bare = after.split_at(after.find(|c| !is_name(c)).unwrap_or(after.len()));
            let (name, tail) = braced.unwrap_or(bare);
            let is_variable = name.starts_with(|c: char| is_name(c) && !c.is_ascii_digit());
            if !is_variable || !name.chars().all(is_name) {
                filled.text.push('$');
                rest = after.strip_prefix('$').filter(|_| dollar == '$').unwrap_or(after);
                continue;
            }
            match (name, self.get(name)) {
                ("CWD", _) => filled.text.push_str("${CWD}"),
                ("CODDY_HOME", _) => filled.text.push_str(&home.to_string_lossy()),
                (_, Some(value)) => filled.text.push_str(value),
                (_, None) => {
                    filled.unset.get_or_insert_with(|| name.to_owned());
                    let is_whole = after.len() + 1 == text.len() && tail.is_empty();
                    match (braced.is_some(), is_whole) {
                        (false, false) => filled.text.extend(["$", name]),
                        (false, true) => filled.is_cut = name.contains(char::is_lowercase),
                        (true, _) => filled.is_cut = !is_whole,
                    }
                }
            }
            rest = tail;
        }
        filled.text.push_str(rest);
        filled
    }
}

impl<K: Into<OsString>, V: Into<OsString>> FromIterator<(K, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(variables: I) -> Self {
        let inherited = variables.into_iter().map(|(k, v)| (k.into(), v.into())).collect();
        Self { inherited, ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expands_variables_and_leaves_other_dollars() {
        let env = Env::from_iter([("A", "1"), ("NESTED", "$A")]);
        for (text, expected) in [
            ("${A}-$A/x", "1-1/x"),
            ("$$A costs 5$ or $5", "$A costs 5$ or $5"),
            ("${MISSING}x", "x"),
            ("abc$def", "abc$def"),
            ("$MISSING", ""),
            ("$NESTED", "$A"),
            ("${CWD}/a:${CODDY_HOME}/b", "${CWD}/a:/h/b"),
            ("${unclosed", "${unclosed"),
        ] {
            assert_eq!(env.expand(text, Path::new("/h")).text, expected);
        }
    }

    #[test]
    fn a_dollar_in_the_file_is_text_unless_it_names_a_variable() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for (written, expected, is_cut) in [
            ("abc$def", Some("abc$def"), false),
            ("\"pa$$word$\"", Some("pa$$word$"), false),
            ("$2b$10$N9q.x", Some("$2b$10$N9q.x"), false),
            ("$MY_A/${B}", Some("1/2"), false),
            ("'$MY_A${}'", Some("$MY_A${}"), false),
            ("\"\\$MY_A\\\\$B\"", Some("$MY_A\\2"), false),
            ("${MISSING}", None, false),
            ("$ecret", None, true),
            ("abc${def}", Some("abc"), true),
        ] {
            std::fs::write(&file, format!("B=2 # $5\nK={written}\n")).unwrap();
            let env = Env::from_iter([("MY_A", "1")]).with_file(file.path()).unwrap();
            assert_eq!((env.get("K"), env.cut_short == ["K"]), (expected, is_cut), "{written}");
        }
    }

    #[test]
    fn the_file_fills_only_unset_variables() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "\u{feff}A=file\r\n\r\n# note\r\nB=file\r\n").unwrap();
        let env = Env::from_iter([("A", "process")]).with_file(file.path()).unwrap();
        assert_eq!((env.get("A"), env.get("B")), (Some("process"), Some("file")));
        assert_eq!(env.inherited().count(), 1);
    }

    #[test]
    fn a_bad_line_is_located_but_not_quoted() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "A=1\nKEY sk-very-secret\n").unwrap();
        let error = Env::default().with_file(file.path()).err().unwrap().to_string();
        assert!(error.contains(":2: expected KEY=VALUE") && !error.contains("sk-"), "{error}");
    }
}
