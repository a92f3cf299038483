//! Files, settings and definitions that a scenario starts from.

use std::path::Path;

use cucumber::gherkin::Step;
use cucumber::{given, when};
use serde_json::json;

use crate::kit::world::World;
use crate::kit::{FEATURES, picture, sandbox};

#[given(regex = r#"^the file ("[^"]+") holds(:| ["'].*)$"#)]
fn file(world: &mut World, path: String, content: String, step: &Step) {
    let content = if content == ":" { world.block("", step) } else { world.phrase(&content) };
    sandbox::write(&world.path(&path), &content);
}

#[given(regex = r#"^the file ("[^"]+") is a ((?:noisy )?png \d+x\d+)$"#)]
fn png_file(world: &mut World, path: String, description: String) {
    std::fs::write(world.path(&path), picture::png(&description).unwrap()).unwrap();
}

#[given(regex = r#"^the fixture ("[^"]+") is copied to ("[^"]+")$"#)]
fn fixture(world: &mut World, name: String, target: String) {
    let source = Path::new(FEATURES).join("fixtures").join(world.phrase(&name));
    for file in sandbox::files_under(&source) {
        let copy = world.path(&target).join(file.strip_prefix(&source).unwrap());
        sandbox::write(&copy, &world.expand(&sandbox::read(&file)));
    }
}

#[given(regex = r"^the settings:(.*)$")]
fn settings(world: &mut World, rest: String, step: &Step) {
    let settings = world.data(&rest, step);
    world.sandbox.configure(settings);
}

#[given(regex = r"^the setting ([a-z_.]+) is (.+)$")]
fn setting(world: &mut World, key: String, value: String, step: &Step) {
    let nested = key.rsplit('.').fold(world.data(&value, step), |inner, key| json!({key: inner}));
    world.sandbox.configure(nested);
}

#[given("there is no config file")]
fn no_config_file(world: &mut World) {
    std::fs::remove_file(world.sandbox.config_file()).unwrap();
}

#[given(regex = r"^the variable (\w+) is (.+)$")]
fn variable(world: &mut World, name: String, value: String) {
    let value = world.phrase(&value);
    world.sandbox.variables.insert(name, value);
}

/// Each phrase after `with` is a line of frontmatter.
#[given(regex = r#"^a (user|project) subagent "([^"]+)"( with .+|)$"#)]
#[when(regex = r#"^a (user|project) subagent "([^"]+)"( with .+|)$"#)]
fn definition(world: &mut World, scope: String, name: String, fields: String) {
    let mut lines = vec![format!("description: Does the work of a {name}.")];
    if !fields.is_empty() {
        lines.extend(world.phrases(&fields));
    }
    let folder = match scope.as_str() {
        "user" => world.sandbox.home.join("agents"),
        _ => world.sandbox.workspace.join(".coddy/agents"),
    };
    let text = format!("---\n{}\n---\nYou act as the {name}.\n", lines.join("\n"));
    sandbox::write(&folder.join(format!("{name}.md")), &text);
}

#[given(regex = r"^(\d+) more (user|project) (subagents|skills)$")]
fn many(world: &mut World, count: usize, scope: String, kind: String) {
    let base = match scope.as_str() {
        "user" => world.sandbox.home.clone(),
        _ => world.sandbox.workspace.join(".coddy"),
    };
    let folder = base.join(kind.trim_start_matches("sub"));
    for n in 0..count {
        let text =
            format!("---\ndescription: Knows all about topic {n}.\n---\nWork on topic {n}.\n");
        sandbox::write(&folder.join(format!("{scope}-expert-{n}.md")), &text);
    }
}
