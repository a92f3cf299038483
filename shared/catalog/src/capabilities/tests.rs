//! Capabilities never widen, whatever the definitions say.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

use super::*;
use crate::Definition;

const PATTERNS: &[&str] = &[
    "*",
    "read",
    "r*",
    "write",
    "spawn_agent",
    "docs__*",
    "docs__get*",
    "docs__get",
    "wiki*",
    "Bash(git:*)",
    "Bash(git diff:*)",
    "Bash(ls)",
];
const MCP_TOOLS: [&str; 5] = ["docs__get", "docs__get_all", "docs__put", "wiki__get", "else__get"];

fn definition(scope: Scope, keys: &str) -> Approved {
    let file = format!("---\ndescription: x\n{keys}\n---");
    Approved::unchecked(Definition::read(file.as_bytes(), "x", scope, None).into_result().unwrap())
}

fn settings(max_depth: u32) -> SubagentSettings {
    SubagentSettings { max_depth, ..SubagentSettings::default() }
}

fn chat(settings: &SubagentSettings) -> Capabilities {
    Capabilities::root(Mode::Agent, PermissionMode::AcceptEdits, settings, None)
}

fn child(keys: &str) -> Capabilities {
    chat(&settings(1)).narrow(&definition(Scope::User, keys), &settings(1))
}

fn tools(of: &Capabilities) -> Vec<&'static str> {
    let all = Tool::ALL.iter().map(|tool| tool.name()).chain(MCP_TOOLS);
    all.filter(|tool| of.allows(tool)).collect()
}

fn is_no_wider_by_listing(one: &Capabilities, other: &Capabilities) -> bool {
    let rank = |mode| [Mode::Ask, Mode::Plan, Mode::Agent].iter().position(|each| *each == mode);
    rank(one.mode()) <= rank(other.mode())
        && one.permission_mode() <= other.permission_mode()
        && other.write_scopes.iter().all(|scope| one.write_scopes.contains(scope))
        && other.command_scopes.iter().all(|scope| one.command_scopes.contains(scope))
        && tools(one).iter().all(|tool| other.allows(tool))
}

prop_compose! {
    fn any_definition()(
        scope in select(&[Scope::Builtin, Scope::User, Scope::Project][..]),
        mode in select(&["", "agent", "plan"][..]),
        permission in select(&["", "ask", "accept_edits", "sandbox", "bypass"][..]),
        allow in prop::option::of(subsequence(PATTERNS, 0..5)),
        deny in subsequence(PATTERNS, 0..2),
        spawns in select(&["", "'*'"][..]),
        write_scope in select(&["", "", "a", "a/b", "[a, c]", "[]"][..]),
    ) -> Approved {
        let allow = allow.map_or(String::new(), |allow| format!("{allow:?}"));
        definition(scope, &format!(
            "mode: {mode}\npermission_mode: {permission}\ntools: {allow}\n\
             disallowed_tools: {deny:?}\nspawns: {spawns}\nwrite_scope: {write_scope}"
        ))
    }
}

prop_compose! {
    /// A chat and its line of descendants, with settings that change along the way.
    fn any_lineage()(
        mode in select(Mode::ALL),
        permission in select(PermissionMode::ALL),
        max_depth in 0..4_u32,
        bound in prop::option::of(any_definition()),
        spawned in prop::collection::vec((any_definition(), 0..6_u32), 1..6),
    ) -> Vec<Capabilities> {
        let bound = bound.map(|each| ToolFilter::of_definition(&each));
        let mut line = vec![Capabilities::root(mode, permission, &settings(max_depth), bound)];
        for (definition, max_depth) in spawned {
            line.push(line.last().unwrap().narrow(&definition, &settings(max_depth)));
        }
        line
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_descendant_is_never_wider_than_an_ancestor(line in any_lineage()) {
        for (depth, descendant) in line.iter().enumerate() {
            prop_assert_eq!(descendant.depth() as usize, depth);
            for ancestor in &line[..depth] {
                prop_assert!(is_no_wider_by_listing(descendant, ancestor));
                for command in ["git diff a", "git push", "ls", "ls a", "rm a"] {
                    let may = |of: &Capabilities| {
                        let admits = |scope: &CommandScope| scope.spelled_words(command).is_some();
                        of.allows("run_command") && of.command_scopes().iter().all(admits)
                    };
                    prop_assert!(!may(descendant) || may(ancestor));
                }
                for path in ["/w/a/b/x", "/w/a/x", "/w/c/x", "/w/x", "/x"] {
                    let may = |of: &Capabilities| of.check_write(path.as_ref(), "/w".as_ref()).is_ok();
                    prop_assert!(!may(descendant) || may(ancestor));
                }
            }
        }
    }

    #[test]
    fn children_follow_the_chat_both_ways_and_never_past_a_definition(
        first in select(PermissionMode::ALL),
        spawned in prop::collection::vec((any_definition(), select(PermissionMode::ALL)), 1..6),
    ) {
        let settings = settings(9);
        let root = |mode| Capabilities::root(Mode::Agent, mode, &settings, None);
        let mut line = vec![root(first)];
        // After each spawn the user picks a mode.
        for (definition, picked) in &spawned {
            line.push(line.last().unwrap().narrow(definition, &settings));
            line = line.iter().map(|each| each.following(*picked)).collect();
            let (mut afresh, mut expected) = (root(*picked), *picked);
            for (child, (definition, _)) in line[1..].iter().zip(&spawned) {
                afresh = afresh.narrow(definition, &settings);
                expected = definition.permission_mode.map_or(expected, |own| own.min(expected));
                prop_assert_eq!(child.permission_mode(), expected);
                prop_assert_eq!(child, &afresh);
            }
        }
    }

    #[test]
    fn comparing_patterns_agrees_with_listing_tools(ones in any_lineage(), others in any_lineage()) {
        for one in &ones {
            for other in ones.iter().chain(&others) {
                prop_assert_eq!(one.is_within(other), is_no_wider_by_listing(one, other));
            }
        }
    }

    #[test]
    fn spawns_buys_exactly_one_generation(
        max_depth in 0..5_u32,
        scope in select(&[Scope::Builtin, Scope::User, Scope::Project][..]),
        declares in any::<bool>(),
    ) {
        let settings = settings(max_depth);
        let definition = definition(scope, if declares { "spawns: '*'" } else { "" });
        let mut deepest = chat(&settings);
        while deepest.check_spawning().is_ok() && deepest.depth() < 10 {
            deepest = deepest.narrow(&definition, &settings);
        }
        let is_honoured = declares && scope != Scope::Project && max_depth > 0;
        prop_assert_eq!(deepest.depth(), max_depth + u32::from(is_honoured));
    }
}

#[test]
fn a_definition_narrows_what_it_names() {
    let planner = child("mode: plan\npermission_mode: ask\ntools: read, write, docs__*");
    assert_eq!(tools(&planner), ["read", "docs__get", "docs__get_all", "docs__put"]);
    assert_eq!((planner.mode(), planner.permission_mode()), (Mode::Plan, PermissionMode::Ask));
    assert_eq!(tools(&child("tools: docs__*\ndisallowed_tools: docs__get*")), ["docs__put"]);
    assert_eq!(tools(&child("tools: []")), [""; 0]);
    assert_eq!(child("permission_mode: bypass"), child(""));
    assert!(child("").allows("write") && !child("tools: '*'").allows("no_such_tool"));
}

#[test]
fn each_refusal_names_its_knob() {
    let disabled = SubagentSettings { enable: false, ..settings(1) };
    let asking = Capabilities::root(Mode::Ask, PermissionMode::Ask, &settings(1), None);
    for (refusal, knob) in [
        (chat(&disabled).check_spawning(), "subagents.enable"),
        (chat(&settings(0)).check_spawning(), "subagents.max_depth (0)"),
        (child("").check_spawning(), "subagents.max_depth (1)"),
        (asking.check_spawning(), "ask mode"),
        (child("spawns: a\ntools: read").check_spawning(), "disallowed_tools"),
        (child("spawns: a, peer-*").check_spawn_of("b"), "spawns allowlist: a, peer-*"),
    ] {
        assert!(refusal.unwrap_err().contains(knob), "{knob}");
    }
    assert_eq!(child("spawns: a, peer-*").check_spawn_of("peer-1"), Ok(()));
    assert!(!asking.allows("docs__get"));
}
