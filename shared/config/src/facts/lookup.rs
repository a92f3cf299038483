//! From a server's name for a model to its line in the table.

use std::sync::{Arc, OnceLock};

use super::Facts;
use super::table::{self, Entry};
use crate::ProviderConfig;

/// Models that only their maker runs, by how their names start. Such a name means the same model
/// behind any address. A model with open weights has the context and price of whoever runs it.
const MAKERS: [(&str, &str); 7] = [
    ("claude-", "anthropic"),
    ("gpt-", "openai"),
    ("o1", "openai"),
    ("o3", "openai"),
    ("o4", "openai"),
    ("gemini-", "gemini"),
    ("grok-", "xai"),
];

/// Finds the facts of one model when they are first needed. Clones share the answer.
#[derive(Debug, Clone, Default)]
pub struct Lookup {
    place: Place,
    found: Arc<OnceLock<Option<Facts>>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum Place {
    Vendor(&'static str),
    /// A gateway that we do not know.
    Remote,
    #[default]
    Local,
    /// Any name may stand for anything here.
    Unrelated,
}

impl PartialEq for Lookup {
    fn eq(&self, other: &Self) -> bool {
        self.place == other.place
    }
}

impl Lookup {
    pub(crate) fn at(provider: &ProviderConfig) -> Self {
        let place = match provider.vendor() {
            _ if matches!(provider.kind.as_str(), "ollama" | "replay") => Place::Unrelated,
            Some(vendor) => Place::Vendor(vendor),
            None if provider.is_local() => Place::Local,
            None => Place::Remote,
        };
        Self { place, found: Arc::default() }
    }

    pub(crate) fn facts(&self, id: &str) -> Option<&Facts> {
        self.found.get_or_init(|| find(self.place, id)).as_ref()
    }
}

fn find(place: Place, id: &str) -> Option<Facts> {
    let name = makers_name(id);
    let maker = MAKERS.iter().find(|(start, _)| name.starts_with(start));
    let of_maker = || {
        let (start, maker) = maker?;
        let exact = table::get(maker, &name).or_else(|| table::get(maker, undated(&name)));
        exact.map_or_else(|| of_predecessor(maker, start, undated(&name)), Entry::facts)
    };
    match place {
        Place::Unrelated => None,
        Place::Local => of_maker(),
        Place::Remote => of_maker().or_else(|| table::get("deepseek", &name)?.facts()),
        Place::Vendor(vendor) => {
            // OpenRouter takes a way of routing after a colon.
            let plain = id.split(':').next().unwrap_or(id);
            let own = table::get(vendor, id).or_else(|| table::get(vendor, plain));
            own.map_or_else(of_maker, Entry::facts)
        }
    }
}

/// Without what gateways add, as in `bedrock/us.anthropic.claude-opus-4-6-v1:0`.
fn makers_name(id: &str) -> String {
    let id = id.to_ascii_lowercase();
    let name = id.rsplit('/').next().unwrap_or_default();
    let name = name.split([':', '@', '[']).next().unwrap_or_default();
    let name = name.rsplit("anthropic.").next().unwrap_or_default();
    if name.starts_with("claude-") {
        name.trim_end_matches("-v1").replace('.', "-")
    } else {
        name.to_owned()
    }
}

/// Without `-20251001`, `-2025-10-01` or `-latest`.
pub(crate) fn undated(name: &str) -> &str {
    let is_date = |date: &str| {
        matches!(date.len(), 6 | 8) && date.chars().all(|c| c.is_ascii_digit() || c == '-')
    };
    match name.rsplit_once("-20") {
        Some((model, date)) if is_date(date) => model,
        _ => name.trim_end_matches("-latest"),
    }
}

/// A model that is newer than the table is taken to be like the last of its family, but for its
/// price.
fn of_predecessor(maker: &str, start: &str, name: &str) -> Option<Facts> {
    let wanted = version(name);
    let family = table::starting_with(maker, start).filter(|it| words(it.id).eq(words(name)));
    let earlier = family.map(|it| (version(undated(it.id)), it)).filter(|it| it.0 <= wanted);
    let (_, last) = earlier.max_by(|a, b| a.0.cmp(&b.0))?;
    // Azure spells 3.5 as 35.
    let is_plausible = wanted.first().is_some_and(|major| *major < 10);
    last.facts().filter(|_| is_plausible).map(|facts| Facts { tariff: None, ..facts })
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty())
}

fn version(name: &str) -> Vec<u32> {
    name.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok()).collect()
}
