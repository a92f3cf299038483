//! The embedded table. Its lines are sorted, so a look-up reads only a few of them.

use super::{Facts, Temperature, ThinkingFormat};
use crate::{Price, Tariff};

/// Vendor, id, context, output, prices, levels, most images, thinking format and flags.
pub(super) const TABLE: &str = include_str!("../../facts/table.tsv");

/// One line, not yet parsed.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    vendor: &'static str,
    pub id: &'static str,
    rest: &'static str,
}

pub(crate) fn get(vendor: &str, id: &str) -> Option<Entry> {
    starting_with(vendor, id).next().filter(|entry| entry.id == id)
}

/// The vendor's models whose id starts with `prefix`, in order.
pub(crate) fn starting_with(vendor: &str, prefix: &str) -> impl Iterator<Item = Entry> {
    let lines = TABLE[first_from(&format!("{vendor}\t{prefix}"))..].lines();
    let entries = lines.filter_map(Entry::of);
    entries.take_while(move |entry| entry.vendor == vendor && entry.id.starts_with(prefix))
}

/// Where the first line starts that does not sort before `key`.
fn first_from(key: &str) -> usize {
    let (bytes, is_end) = (TABLE.as_bytes(), |byte: &u8| *byte == b'\n');
    let (mut low, mut high) = (0, bytes.len());
    while low < high {
        let middle = low.midpoint(high);
        let start = bytes[..middle].iter().rposition(is_end).map_or(0, |end| end + 1);
        if &bytes[start..] < key.as_bytes() {
            low = bytes[middle..].iter().position(is_end).map_or(high, |end| middle + end + 1);
        } else {
            high = start;
        }
    }
    low
}

impl Entry {
    pub(super) fn of(line: &'static str) -> Option<Self> {
        let (vendor, rest) = line.split_once('\t')?;
        let (id, rest) = rest.split_once('\t')?;
        Some(Self { vendor, id, rest })
    }

    pub fn has(self, flag: &str) -> bool {
        self.rest.rsplit('\t').next().is_some_and(|flags| list(flags).any(|each| each == flag))
    }

    pub fn facts(self) -> Option<Facts> {
        let columns: Vec<_> = self.rest.split('\t').collect();
        let [context, output, prices, levels, max_images, format, _] = columns[..] else {
            return None;
        };
        Some(Facts {
            vendor: self.vendor,
            id: self.id,
            context_tokens: context.parse().ok()?,
            output_tokens: output.parse().ok()?,
            tariff: Tariff::listed(list(prices).map(tier).collect::<Option<_>>()?),
            levels: list(levels).collect(),
            can_stop_reasoning: self.has("off"),
            sees_images: self.has("images"),
            max_images: max_images.parse().ok(),
            temperature: if self.has("no-temp") {
                Temperature::Never
            } else if self.has("temp-if-off") {
                Temperature::WithoutReasoning
            } else {
                Temperature::Always
            },
            adaptive_thinking: self.has("adaptive"),
            binds_thinking: self.has("bound"),
            thinking_format: format.parse().unwrap_or(ThinkingFormat::Effort),
            wants_reasoning_content: self.has("reasoning-content"),
            cache_control: self.has("cache-control"),
            max_tokens_field: if self.has("completion-tokens") {
                "max_completion_tokens"
            } else {
                "max_tokens"
            },
            cache_breakpoints: self.has("breakpoints"),
            is_old: self.has("old"),
        })
    }
}

fn list(column: &'static str) -> impl Iterator<Item = &'static str> {
    column.split(',').filter(|item| *item != "-")
}

/// `above:input/output/read/write`, where 0 is no price of its own.
fn tier(text: &str) -> Option<(u64, Price)> {
    let (above, rates) = text.split_once(':')?;
    let mut rates = rates.split('/').map(|rate| rate.parse::<f64>().ok());
    let (input, output) = (rates.next()??, rates.next()??);
    let mut cached = rates.map(|rate| rate.filter(|rate| *rate > 0.0));
    let price = Price { input, output, cache_read: cached.next()?, cache_write: cached.next()? };
    Some((above.parse().ok()?, price))
}
