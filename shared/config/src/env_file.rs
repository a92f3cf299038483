//! Writing one variable to `<home>/.env`, and leaving the rest of the file as it is.

use std::path::Path;

use crate::atomic::{self, Durability, Locked};
use crate::{ConfigError, text};

/// Gives `name` this value, in place of any that it had. Only the owner can read the file after.
pub fn store(file: &Path, name: &str, value: &str) -> Result<(), ConfigError> {
    let unwritable = |cause: String| ConfigError::Unwritable { file: file.to_owned(), cause };
    let _lock = Locked::beside(file).map_err(|error| unwritable(error.to_string()))?;
    let before = text::read_if_present(file)?;
    let after = with_variable(before.as_deref().unwrap_or_default(), name, value);
    if value_in(&after, name).as_deref() != Some(value) {
        return Err(unwritable(format!(
            "{name} would not read back; check that this can name a variable, and that each line \
             is KEY=VALUE"
        )));
    }
    // The new file takes the mode of the old one.
    #[cfg(unix)]
    if before.is_some() {
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o600);
        std::fs::set_permissions(file, private).map_err(|error| unwritable(error.to_string()))?;
    }
    atomic::replace(file, after.as_bytes(), Durability::Synced)
        .map_err(|error| unwritable(error.to_string()))
}

fn variables(content: &str) -> Option<Vec<(String, String)>> {
    dotenvy::from_read_iter(text::without_bom(content).as_bytes()).collect::<Result<_, _>>().ok()
}

fn value_in(content: &str, name: &str) -> Option<String> {
    variables(content)?.into_iter().rfind(|(each, _)| each == name).map(|(_, value)| value)
}

fn with_variable(content: &str, name: &str, value: &str) -> String {
    let body = text::without_bom(content);
    let mut written = content[..content.len() - body.len()].to_owned();
    let assignment = format!("{name}={}", quoted(value));
    let mut is_placed = false;
    for entry in entries(body) {
        if value_in(entry, name).is_none() {
            written.push_str(entry);
        } else if !is_placed {
            is_placed = true;
            if entry.trim_start().starts_with("export ") {
                written.push_str("export ");
            }
            written.push_str(&assignment);
            written.push_str(&entry[entry.trim_end_matches(['\r', '\n']).len()..]);
        }
    }
    if !is_placed {
        let ending = if body.contains("\r\n") { "\r\n" } else { "\n" };
        if !body.is_empty() && !body.ends_with('\n') {
            written.push_str(ending);
        }
        written.extend([assignment.as_str(), ending]);
    }
    written
}

/// The lines with their endings, where a quoted value of several lines counts as one.
fn entries(body: &str) -> Vec<&str> {
    let (mut entries, mut start, mut end) = (Vec::new(), 0, 0);
    for line in body.split_inclusive('\n') {
        end += line.len();
        if end == body.len() || variables(&body[start..end]).is_some() {
            entries.push(&body[start..end]);
            start = end;
        }
    }
    entries
}

fn quoted(value: &str) -> String {
    if value.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
        return value.to_owned();
    }
    format!("\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\"").replace('$', "\\$"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_variable_changes() {
        for (before, after) in [
            ("", "K=new\n"),
            ("A=1", "A=1\nK=new\n"),
            ("\u{feff}# K=note\r\n\r\nKK=1\r\n", "\u{feff}# K=note\r\n\r\nKK=1\r\nK=new\r\n"),
            ("\u{feff}K=old\r\nB=2\n", "\u{feff}K=new\r\nB=2\n"),
            ("export K = 'old'\nB=2\nK=older", "export K=new\nB=2\n"),
            ("K=\nB=2", "K=new\nB=2"),
            ("K=\"two\nlines\"\nB=2\n", "K=new\nB=2\n"),
            ("A=\"text\nK=inside\n\"\n", "A=\"text\nK=inside\n\"\nK=new\n"),
        ] {
            assert_eq!(with_variable(before, "K", "new"), after);
        }
    }

    #[test]
    fn what_would_not_read_back_is_not_written() {
        let home = tempfile::tempdir().unwrap();
        let file = home.path().join(".env");
        assert!(store(&file, "4O_API_KEY", "key").is_err() && !file.exists());
        std::fs::write(&file, "A='open\n").unwrap();
        assert!(store(&file, "K", "key").is_err());
        assert_eq!(std::fs::read_to_string(&file).unwrap(), "A='open\n");
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(15),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn any_key_reads_back_and_can_be_replaced(key in r##"([ -~]|[\\"'$# ]){1,24}"##) {
            let written = with_variable("A=1\r\nK=old\r\nB='2'\r\n", "K", &key);
            assert_eq!(value_in(&written, "K"), Some(key));
            assert_eq!(with_variable(&written, "K", "old"), "A=1\r\nK=old\r\nB='2'\r\n");
        }
    }
}
