//! Any file, as Markdown or as Codex's TOML, gives a definition with a usable name or says why not.

#![no_main]

use coddy_catalog::{Scope, check, is_valid_name};
use coddy_config::Config;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for path in ["/nonexistent/agents/a.md", "/nonexistent/.codex/agents/a.toml"] {
        let checked = check(path.as_ref(), bytes, Scope::Project, &Config::default());
        match checked.definition {
            Some(definition) => assert!(is_valid_name(&definition.name)),
            None => assert!(!checked.diagnostics.is_empty()),
        }
    }
});
