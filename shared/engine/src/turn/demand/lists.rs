//! What the system prompt says of MCP servers, skills and subagents. It depends only on what there
//! is, and never on what the model has looked up.

use std::sync::Arc;

use coddy_config::text::clip;

use super::index::{self, Group};
use super::roster::{self, Entry, Standing};
use crate::mcp::McpTool;
use crate::turn::Turn;

/// Up to here each skill, or each subagent, has a line with its description.
const MAX_DESCRIBED: usize = 24;
const MAX_DESCRIBED_BYTES: usize = 3_000;
/// Among many, so few of the project's own are still described.
const MAX_OF_PROJECT: usize = 4;
const PROJECT_DESCRIPTION_CHARS: usize = 120;
/// For all that is not described. A child's whole request is smaller, and is paid for by each.
const INDEX_BYTES: usize = 4_400;
const CHILD_INDEX_BYTES: usize = 2_400;

const SERVERS: &str = "
## More MCP tools
Named SERVER__TOOL. Get the schema from use_tool, by name or search, and call through it.
";
const SKILLS: &str = "\n## Skills\nCall load_skill before a task that one of these covers.\n";

#[derive(Default)]
pub(crate) struct Lists {
    pub servers: String,
    pub skills: String,
    pub subagents: String,
    /// Something is left for the finder to tell.
    pub is_abridged: bool,
}

/// The lines of those that are described, and the groups of the others.
#[derive(Default)]
struct List<'a> {
    lines: String,
    groups: Vec<Group<'a>>,
    is_abridged: bool,
}

impl Lists {
    pub fn of(turn: &Turn) -> Self {
        let (skills, subagents) = (roster::skills(turn), roster::subagents(turn));
        let lists = [of_servers(turn), List::of(&skills), List::of(&subagents)];
        let is_child = turn.toolbox.capabilities.depth() > 0;
        let room = if is_child { CHILD_INDEX_BYTES } else { INDEX_BYTES };
        let wants = lists.each_ref().map(|list| index::whole_bytes(&list.groups));
        let shares = index::share(room, &wants);
        let text =
            |at: usize| lists[at].lines.clone() + &index::write(&lists[at].groups, shares[at]);
        Self {
            servers: text(0),
            skills: if skills.is_empty() { String::new() } else { SKILLS.to_owned() + &text(1) },
            subagents: text(2),
            is_abridged: lists.iter().any(|list| list.is_abridged),
        }
    }
}

fn of_servers(turn: &Turn) -> List<'_> {
    let (listed, unlisted) = turn.toolbox.mcp_by_listing();
    let mut lines = McpTool::instructions_of(listed);
    if !unlisted.is_empty() {
        lines += SERVERS;
    }
    let groups = unlisted.chunk_by(|a, b| Arc::ptr_eq(&a.server, &b.server)).map(|tools| Group {
        label: tools[0].server.prefix(),
        names: tools.iter().map(|tool| tool.short_name()).collect(),
    });
    List { lines, groups: groups.collect(), is_abridged: !unlisted.is_empty() }
}

impl<'a> List<'a> {
    fn of(entries: &'a [Entry]) -> Self {
        let with = |standing| entries.iter().filter(move |entry| entry.standing == standing);
        let others = Vec::from_iter(entries.iter().filter(|it| it.standing != Standing::Pinned));
        let is_few = others.len() <= MAX_DESCRIBED;
        if is_few && others.iter().map(|it| it.line().len()).sum::<usize>() <= MAX_DESCRIBED_BYTES {
            return Self { lines: entries.iter().map(Entry::line).collect(), ..Self::default() };
        }
        let mut lines: String = with(Standing::Pinned).map(Entry::line).collect();
        let (waiting, mut rest): (Vec<&Entry>, Vec<&Entry>) =
            others.into_iter().partition(|entry| entry.standing == Standing::Unapproved);
        if rest.len() <= MAX_DESCRIBED {
            let wants: Vec<_> = rest.iter().map(|entry| entry.line().len()).collect();
            let shares = index::share(MAX_DESCRIBED_BYTES, &wants);
            lines.extend(rest.drain(..).zip(shares).map(|(entry, room)| line_within(entry, room)));
        } else if with(Standing::OfProject).count() <= MAX_OF_PROJECT {
            let short = |it: &Entry| line_within(it, it.name.len() + PROJECT_DESCRIPTION_CHARS);
            lines.extend(with(Standing::OfProject).map(short));
            rest.retain(|entry| entry.standing != Standing::OfProject);
        }
        let groups = [
            ("Others, which use_tool's search describes", rest),
            ("Awaiting the user's approval, as use_tool's search explains", waiting),
        ];
        let groups = groups.into_iter().filter(|(_, entries)| !entries.is_empty());
        let groups = groups.map(|(label, entries)| Group {
            label: label.into(),
            names: entries.into_iter().map(|entry| entry.name.as_str()).collect(),
        });
        Self { lines, groups: groups.collect(), is_abridged: true }
    }
}

/// Its line, with the description cut so that it has about `bytes`.
fn line_within(entry: &Entry, bytes: usize) -> String {
    let room = bytes.saturating_sub(entry.name.len() + "- : \n".len());
    let chars = entry.description.char_indices().take_while(|&(at, _)| at < room).count();
    format!("- {}: {}\n", entry.name, clip(&entry.description, chars.max(1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries(kinds: &[(usize, usize, Standing)]) -> Vec<Entry> {
        let each = kinds.iter().flat_map(|&(count, chars, standing)| {
            (0..count).map(move |n| Entry {
                name: format!("n{n}"),
                description: "é".repeat(chars),
                standing,
            })
        });
        each.collect()
    }

    #[test]
    fn descriptions_are_cut_before_they_are_left_out() {
        use Standing::*;
        // The lines, the sizes of the groups, and whether the finder has more to tell.
        for (kinds, expected) in [
            (&[(2, 99, Pinned), (24, 50, OfUser)][..], (26, vec![], false)),
            (&[(24, 300, OfUser)], (24, vec![], true)),
            (&[(2, 99, Pinned), (25, 1, OfUser)], (2, vec![25], true)),
            (&[(4, 300, OfProject), (99, 9, OfUser)], (4, vec![99], true)),
            (&[(5, 300, OfProject), (99, 9, OfUser)], (0, vec![104], true)),
            (&[(3, 9, OfUser), (99, 99, Unapproved)], (3, vec![99], true)),
        ] {
            let entries = entries(kinds);
            let List { lines, groups, is_abridged } = List::of(&entries);
            let sizes = groups.iter().map(|group| group.names.len()).collect();
            assert_eq!((lines.lines().count(), sizes, is_abridged), expected);
            assert!(lines.len() <= MAX_DESCRIBED_BYTES + 500, "{}", lines.len());
        }
    }
}
