//! The key in what was pasted. No message here repeats any of it.

use std::io::{self, Read};

use coddy_config::Secret;

use super::account::Account;

pub const MAX_KEY_BYTES: usize = 16 << 10;
const QUOTES: [(char, char); 5] = [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('‘', '’')];

pub fn from_stdin() -> io::Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_KEY_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Takes off what comes along from a page or a shell profile: space, quotes and `NAME=`.
pub fn clean(pasted: &str, account: &Account, accounts: &[Account]) -> Result<Secret, String> {
    if pasted.len() > MAX_KEY_BYTES {
        return Err(format!("a key may have {} KiB, and this is longer", MAX_KEY_BYTES >> 10));
    }
    let mut key = bare(pasted);
    if let Some((name, value)) = assignment(key, &account.variable) {
        let owner = accounts.iter().find(|each| each.variable.eq_ignore_ascii_case(name));
        if let Some(owner) = owner.filter(|owner| owner.variable != account.variable) {
            return Err(format!(
                "this is the key of {0}, so it was not sent; run `coddy login {0}`",
                owner.name
            ));
        }
        key = bare(value);
    }
    if key.is_empty() {
        return Err("no key was given".into());
    }
    if !key.chars().all(|c| c == ' ' || c.is_ascii_graphic()) {
        return Err("a key is one line of plain ASCII, and this is not; copy it again".into());
    }
    Ok(Secret::new(key))
}

fn bare(text: &str) -> &str {
    let is_blank = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}');
    let text = text.trim_matches(is_blank);
    let inner =
        QUOTES.iter().find_map(|&(open, close)| text.strip_prefix(open)?.strip_suffix(close));
    inner.unwrap_or(text).trim_matches(is_blank)
}

/// A key may have an `=` of its own, so what stands before it has to be named like a key.
fn assignment<'a>(text: &'a str, variable: &str) -> Option<(&'a str, &'a str)> {
    let (name, value) = text.strip_prefix("export ").unwrap_or(text).split_once('=')?;
    let name = name.trim();
    let upper = name.to_ascii_uppercase();
    let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let names_a_key = upper.ends_with("KEY") || upper.ends_with("TOKEN");
    (name == variable || (is_word && names_a_key)).then_some((name, value))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cleaned(pasted: &str) -> Result<String, String> {
        let account = |variable: &str| Account { variable: variable.into(), ..Account::default() };
        let accounts = ["A_API_KEY", "B_API_KEY"].map(account);
        clean(pasted, &accounts[0], &accounts).map(|key| key.expose().to_owned())
    }

    #[test]
    fn what_surrounds_a_key_is_dropped() {
        for pasted in [
            "sk-1=",
            "\u{feff}\r\n  sk-1=\u{a0}\r\n",
            "' sk-1= '",
            "“sk-1=”",
            "export A_API_KEY=\"sk-1=\"\n",
            "\"api_key = sk-1=\"",
        ] {
            assert_eq!(cleaned(pasted).as_deref(), Ok("sk-1="), "{pasted:?}");
        }
        assert_eq!(cleaned("QUJD==").as_deref(), Ok("QUJD=="));
    }

    #[test]
    fn what_is_no_key_of_this_provider_is_refused_without_being_repeated() {
        for (pasted, cause) in [
            (" \n", "no key"),
            ("A_API_KEY=''", "no key"),
            ("A_API_KEY=sk-1\nOTHER=sk-2", "one line"),
            ("sk-1…", "ASCII"),
            ("B_API_KEY=sk-1", "not sent"),
            (&"sk-1".repeat(5000), "16 KiB"),
        ] {
            let problem = cleaned(pasted).unwrap_err();
            assert!(problem.contains(cause) && !problem.contains("sk-"), "{problem}");
        }
    }
}
