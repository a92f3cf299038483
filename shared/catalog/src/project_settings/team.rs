//! Reads a project's `.coddy/config.yaml`: a few keys of the user's file, and no variables.

use coddy_config::text::clip;
use coddy_config::yaml::{self, Node};
use serde::Deserialize;
use serde::de::value::Error;

use super::{Limit, Parsed, Wish};

pub(crate) const FILE: &str = ".coddy/config.yaml";
const SECTIONS: [&str; 4] = ["tools", "tools.background", "subagents", "workflows"];
const NOT_A_PROJECTS: &str = "a project sets only tools.command_allowlist, tools.allow, \
    tools.deny, subagents.land_check and the limits on subagents, and never a provider, a key or \
    a runner";

/// Fails when the file may hold deny rules that cannot be read.
pub(crate) fn parse(text: &str) -> Result<Parsed, String> {
    let mut parsed = Parsed::default();
    let mut unknown = Vec::new();
    let tree = yaml::parse_untrusted(text).map_err(|error| error.to_string())?;
    for (key, value) in flatten("", tree)? {
        if key == "tools.deny" {
            parsed.deny.extend(texts(value).map_err(|error| format!("{key}: {error}"))?);
            continue;
        }
        match wishes(&key, value) {
            Ok(Some(wishes)) => parsed.wishes.extend(wishes),
            Ok(None) => unknown.push(clip(&key, 60).into_owned()),
            Err(error) => parsed.problems.push(format!("{key} is ignored: {error}")),
        }
    }
    if !unknown.is_empty() {
        let keys = coddy_config::text::some_of(unknown.into_iter(), 10);
        parsed.problems.push(format!("ignored: {keys} ({NOT_A_PROJECTS})"));
    }
    Ok(parsed)
}

/// Each value under its dotted key.
fn flatten(section: &str, node: Node) -> Result<Vec<(String, Node)>, String> {
    let entries = match node {
        Node::Null => Vec::new(),
        Node::Map(entries) => entries,
        _ if section.is_empty() => return Err("it must be a mapping of keys".into()),
        _ => return Err(format!("{section} must be a mapping of keys")),
    };
    let mut all = Vec::new();
    for (key, value) in entries.into_iter().filter(|(_, value)| *value != Node::Null) {
        let key = format!("{section}.{}", key.to_ascii_lowercase());
        match key.trim_start_matches('.') {
            key if SECTIONS.contains(&key) => all.extend(flatten(key, value)?),
            key => all.push((key.to_owned(), value)),
        }
    }
    Ok(all)
}

/// `None` for a key that no project may set.
fn wishes(key: &str, value: Node) -> Result<Option<Vec<Wish>>, Error> {
    Ok(Some(match key {
        "tools.command_allowlist" => texts(value)?.into_iter().map(Wish::Command).collect(),
        "tools.allow" => texts(value)?.into_iter().map(Wish::Tool).collect(),
        "subagents.land_check" => {
            let line = Node::Scalar(String::deserialize(value)?);
            texts(line)?.into_iter().map(Wish::LandCheck).collect()
        }
        _ => match key.parse() {
            Ok(limit) => Vec::from_iter(number(limit, value)?.map(|it| Wish::Limit(limit, it))),
            Err(_) => return Ok(None),
        },
    }))
}

/// `None` leaves the limit to the user, as 0 does in their own file to the default.
fn number(limit: Limit, value: Node) -> Result<Option<f64>, Error> {
    let number = match limit {
        Limit::Enable => return Ok(Some(bool::deserialize(value)?.into())),
        Limit::Depth => return Ok(Some(u32::deserialize(value)?.into())),
        Limit::Cost => f64::deserialize(value)?,
        _ => u32::deserialize(value)?.into(),
    };
    if !number.is_finite() || number < 0.0 {
        return Err(serde::de::Error::custom("expected a number, 0 or more"));
    }
    Ok(Some(number).filter(|&number| number > 0.0))
}

/// A list, or one text. Blank entries are left out.
fn texts(value: Node) -> Result<Vec<String>, Error> {
    let all = match value {
        Node::Scalar(text) => vec![Some(text)],
        list => Vec::<Option<String>>::deserialize(list)?,
    };
    let trimmed = all.into_iter().flatten().map(|text| text.trim().to_owned());
    Ok(trimmed.filter(|text| !text.is_empty()).collect())
}
