//! A rule of any text weakens no other, and means the same on another machine.

#![no_main]

use std::path::Path;

use coddy_catalog::{Effect, Rules, SeenRules, Tool};
use coddy_config::Config;

const PROJECT: &str = "/nonexistent/project";
const SURE: [&str; 3] = ["Read(./secret)", "Bash(rm:*)", "WebFetch(domain:example.com)"];

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (rule, subject) = text.split_once('\n').unwrap_or((text, ""));
    let mut config = Config::default();
    config.tools.deny = [rule].into_iter().chain(SURE).map(Into::into).collect();
    let rules = Rules::load(&config, &[PROJECT.as_ref()], &mut SeenRules::default());
    let mut problems = rules.problems.iter();
    assert!(problems.all(|it| it.len() < 2_000), "a problem is told briefly");

    let sure = [
        rules.on_path(Tool::Read, &Path::new(PROJECT).join("secret")).next(),
        rules.on_command("rm -r x"),
        rules.on_call("webfetch", Some("example.com")),
    ];
    assert_eq!(sure.map(|it| it.map(|it| it.effect)), [Some(Effect::Deny); 3]);

    let sent = serde_json::to_string(&rules.to_hand(&config)).unwrap();
    let mut seen =
        SeenRules::from(serde_json::from_str::<coddy_catalog::HandedRules>(&sent).unwrap());
    let there = Rules::load(&Config::default(), &[PROJECT.as_ref()], &mut seen);
    assert_eq!(verdicts(&there, subject), verdicts(&rules, subject));
});

fn verdicts(rules: &Rules, subject: &str) -> [Option<Effect>; 5] {
    let found = [
        rules.on_path(Tool::Write, &Path::new(PROJECT).join(subject)).next(),
        rules.on_command(subject),
        rules.on_line(subject),
        rules.on_call("spawn_agent", Some(subject)),
        rules.on_call(subject, None),
    ];
    found.map(|rule| rule.map(|it| it.effect))
}
