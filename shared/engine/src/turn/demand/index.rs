//! Says in a given number of bytes what there is: by name if the names fit, and otherwise by the
//! words that the names are made of.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::search::{is_filler, words};

/// A group takes this much besides its label, for its count and the words around that.
const FRAME_BYTES: usize = 32;

/// The tools of one server, or the skills, or the subagents.
pub(super) struct Group<'a> {
    pub label: String,
    pub names: Vec<&'a str>,
}

impl Group<'_> {
    fn least_bytes(&self) -> usize {
        self.label.len() + FRAME_BYTES
    }

    fn name_bytes(&self) -> usize {
        self.names.iter().map(|name| name.len() + 1).sum()
    }

    fn line(&self, room: usize) -> String {
        let head = format!("- {} ({})", self.label, self.names.len());
        if self.name_bytes() <= room {
            return format!("{head}: {}\n", self.names.join(" "));
        }
        match topics(&self.names, room) {
            topics if topics.is_empty() => format!("{head}\n"),
            topics => format!("{head}, with names on:{topics} …\n"),
        }
    }
}

/// What the groups would take with all their names.
pub(super) fn whole_bytes(groups: &[Group<'_>]) -> usize {
    groups.iter().map(|group| group.least_bytes() + group.name_bytes()).sum()
}

pub(super) fn write(groups: &[Group<'_>], mut room: usize) -> String {
    let mut shown = 0;
    while let Some(rest) = groups.get(shown).and_then(|it| room.checked_sub(it.least_bytes())) {
        (shown, room) = (shown + 1, rest);
    }
    let (shown, others) = groups.split_at(shown);
    let wants: Vec<_> = shown.iter().map(Group::name_bytes).collect();
    let lines = shown.iter().zip(share(room, &wants)).map(|(group, room)| group.line(room));
    let mut text: String = lines.collect();
    if !others.is_empty() {
        let count: usize = others.iter().map(|group| group.names.len()).sum();
        text += &format!("- {count} more\n");
    }
    text
}

/// Equal parts, where what a modest one leaves goes to the others.
pub(super) fn share(mut room: usize, wants: &[usize]) -> Vec<usize> {
    let mut order: Vec<_> = (0..wants.len()).collect();
    order.sort_by_key(|&at| wants[at]);
    let mut shares = vec![0; wants.len()];
    for (served, at) in order.into_iter().enumerate() {
        shares[at] = wants[at].min(room / (wants.len() - served));
        room -= shares[at];
    }
    shares
}

/// The words of `names` that fit, each after a blank. Common words come first, and then those that
/// open a name, since that is where its subject tends to be.
fn topics(names: &[&str], mut room: usize) -> String {
    let mut uses: HashMap<String, (usize, usize)> = HashMap::new();
    for (place, word) in names.iter().flat_map(|name| words(name).into_iter().enumerate()) {
        if !is_filler(&word) && word.chars().any(char::is_alphabetic) {
            let (count, earliest) = uses.entry(word).or_insert((0, place));
            (*count, *earliest) = (*count + 1, place.min(*earliest));
        }
    }
    let mut uses = Vec::from_iter(uses);
    uses.sort_by_cached_key(|(word, (count, place))| {
        (Reverse(*count), *place, word.len(), word.clone())
    });
    let mut text = String::new();
    for (word, _) in uses {
        let Some(rest) = room.checked_sub(word.len() + 1) else { break };
        room = rest;
        text.extend([" ", &word]);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_way_to_words_and_then_to_counts() {
        let group = |label: &str, names: &[&'static str]| Group {
            label: label.into(),
            names: names.into(),
        };
        let groups = [group("a", &["get_issue", "list_issue", "get_page_2"]), group("b", &["go"])];
        for (room, expected) in [
            (200, "- a (3): get_issue list_issue get_page_2\n- b (1): go\n"),
            (85, "- a (3), with names on: get issue list …\n- b (1): go\n"),
            (66, "- a (3)\n- b (1)\n"),
            (40, "- a (3), with names on: get …\n- 1 more\n"),
        ] {
            assert_eq!(write(&groups, room), expected);
        }
    }

    #[test]
    fn an_index_keeps_to_its_room() {
        let mut random = fastrand::Rng::with_seed(19);
        for _ in 0..200 {
            let names: Vec<_> = (0..300).map(|_| format!("w{}_get", random.u16(..))).collect();
            let groups = (0..random.usize(1..40)).map(|n| Group {
                label: format!("server{n}"),
                names: names.iter().take(random.usize(1..300)).map(String::as_str).collect(),
            });
            let (groups, room) = (Vec::from_iter(groups), random.usize(..5_000));
            assert!(write(&groups, room).len() <= room + "- 12000 more\n".len());
        }
    }
}
