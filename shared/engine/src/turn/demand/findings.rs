//! The finder's answers. Each is bounded, and what it describes can be used at once.

use std::fmt::Write;
use std::sync::Arc;

use coddy_config::text::some_of;
use coddy_store::ToolSpec;

use super::roster::{self, Entry, Standing};
use super::search::rank;
use super::unlisted::schema;
use crate::turn::Turn;

/// Of each kind, for one search.
const MAX_DESCRIBED: usize = 5;
const MAX_RUNNERS_UP: usize = 12;
/// Of the best score. Below these a match is only named, and not even that.
const WORTH_DESCRIBING: f32 = 0.5;
const WORTH_NAMING: f32 = 0.15;
/// The first schema is given whatever its size, since the tool is of no use without it.
const SEARCH_SCHEMA_BYTES: usize = 6_000;
const NAMED_SCHEMA_BYTES: usize = 24_000;
const MAX_NAMES: usize = 400;
const WORKFLOW_LIST_BYTES: usize = 6_000;

#[derive(Default)]
pub(super) struct Findings {
    pub text: String,
    /// Those whose schemas the text holds.
    pub tools: Vec<Arc<ToolSpec>>,
}

impl Findings {
    /// The schemas of these tools. Where a prefix takes in too many, their names say more.
    pub fn of_named(tools: &[Arc<ToolSpec>], has_prefix: bool) -> Self {
        let mut findings = Self::default();
        let mut rest = &tools[findings.add_schemas(tools, NAMED_SCHEMA_BYTES)..];
        if has_prefix && !rest.is_empty() {
            (findings, rest) = (Self::default(), tools);
        }
        let label = "Too many schemas. Ask for some of these by name, or search";
        findings.add_names(label, rest.iter().map(|spec| &spec.name), MAX_NAMES);
        findings
    }

    /// What answers `query` best among the tools, skills, subagents and workflows.
    pub fn of_search(turn: &Turn, query: &str) -> Self {
        let (skills, subagents) = (roster::skills(turn), roster::subagents(turn));
        let (label, all) = match query.trim().to_lowercase().as_str() {
            "skill" | "skills" => ("Skills", skills),
            "agents" | "subagent" | "subagents" => ("Subagents", subagents),
            _ => {
                let tools = turn.toolbox.specs_where(|_| true);
                return Self::among(query, &tools, [&skills, &subagents, &roster::workflows(turn)]);
            }
        };
        let mut findings = Self::default();
        findings.add_names(label, all.iter().map(|entry| &entry.name), all.len());
        findings
    }

    pub fn among(
        query: &str,
        tools: &[Arc<ToolSpec>],
        [skills, subagents, workflows]: [&[Entry]; 3],
    ) -> Self {
        let of_tools = tools.iter().map(|spec| (spec.name.as_str(), spec.description.as_str()));
        let of_entries =
            skills.iter().chain(subagents).chain(workflows).map(|entry| match entry.standing {
                Standing::Unapproved => (entry.name.as_str(), ""),
                _ => (entry.name.as_str(), entry.description.as_str()),
            });
        let ranked = rank(query, of_tools.chain(of_entries));
        let mut findings = Self::default();

        let (found, good) = best_of(tools, 0, &ranked);
        let found: Vec<_> = found.into_iter().cloned().collect();
        let described = findings.add_schemas(&found[..good], SEARCH_SCHEMA_BYTES);
        let others = found[described..].iter().map(|spec| &spec.name);
        findings.add_names("Tools that match less", others, MAX_RUNNERS_UP);

        let kinds = [
            ("Skills", "load_skill", skills, tools.len()),
            ("Subagents", "spawn_agent", subagents, tools.len() + skills.len()),
            ("Workflows", "run_workflow", workflows, tools.len() + skills.len() + subagents.len()),
        ];
        for (kind, tool, entries, start) in kinds {
            let (found, good) = best_of(entries, start, &ranked);
            if good > 0 {
                let _ = writeln!(findings.text, "{kind}, for {tool}:");
                findings.text.extend(found[..good].iter().map(|entry| entry.line()));
            }
            let others = found[good..].iter().map(|entry| &entry.name);
            findings.add_names(&format!("{kind} that match less"), others, MAX_RUNNERS_UP);
        }
        findings
    }

    /// Says how many it took.
    fn add_schemas(&mut self, tools: &[Arc<ToolSpec>], room: usize) -> usize {
        for spec in tools {
            let line = schema(spec);
            if !self.tools.is_empty() && self.text.len() + line.len() > room {
                break;
            }
            self.text.extend([&line, "\n"]);
            self.tools.push(spec.clone());
        }
        self.tools.len()
    }

    fn add_names<'a>(
        &mut self,
        label: &str,
        names: impl ExactSizeIterator<Item = &'a String>,
        most: usize,
    ) {
        if names.len() > 0 {
            let _ = writeln!(self.text, "{label}: {}", some_of(names.cloned(), most));
        }
    }
}

/// What `run_workflow` can run by name. The bundled ones are always described.
pub(crate) fn workflow_list(turn: &Turn) -> String {
    let mut all = roster::workflows(turn);
    all.sort_by_key(|entry| entry.standing != Standing::Pinned);
    let (mut list, mut rest) = (Findings::default(), &all[..]);
    if !all.is_empty() {
        list.text += "Saved workflows, for name:\n";
    }
    while let [entry, later @ ..] = rest
        && list.text.len() < WORKFLOW_LIST_BYTES
    {
        list.text += &entry.line();
        rest = later;
    }
    list.add_names("More, which a search describes", rest.iter().map(|it| &it.name), MAX_NAMES);
    list.text
}

/// The matches among `things`, which were ranked from the place `start` on, and how many of the
/// first are worth describing.
fn best_of<'a, T>(things: &'a [T], start: usize, ranked: &[(usize, f32)]) -> (Vec<&'a T>, usize) {
    let best = ranked.first().map_or(0.0, |&(_, score)| score);
    let (mut found, mut good) = (Vec::new(), 0);
    for &(at, score) in ranked.iter().take_while(|(_, score)| *score >= best * WORTH_NAMING) {
        if let Some(thing) = at.checked_sub(start).and_then(|at| things.get(at)) {
            found.push(thing);
            good += usize::from(score >= best * WORTH_DESCRIBING);
        }
    }
    (found, good.min(MAX_DESCRIBED))
}
