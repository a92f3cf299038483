use super::table::{self, Entry, TABLE};
use super::*;
use crate::{HOSTED_PROVIDERS, ProviderConfig};

fn facts(api_base: &str, id: &str) -> Option<Facts> {
    let api_base = Some(api_base.to_owned());
    let provider = ProviderConfig { kind: "openai".into(), api_base, ..Default::default() };
    Lookup::at(&provider).facts(id).cloned()
}

#[test]
fn every_line_parses_and_is_found() {
    for line in TABLE.lines().skip(1) {
        let facts = Entry::of(line).and_then(Entry::facts).expect(line);
        assert_eq!(table::get(facts.vendor, facts.id).and_then(Entry::facts), Some(facts));
    }
    for (vendor, id) in [("", ""), ("anthropic", "claude"), ("openai", "é"), ("zz", "z")] {
        assert!(table::get(vendor, id).is_none());
    }
}

#[test]
fn every_default_model_is_in_the_table() {
    for hosted in HOSTED_PROVIDERS {
        let facts = facts(hosted.api_base, hosted.default_model).unwrap();
        let is_leading = table::get(facts.vendor, facts.id).unwrap().has("leading");
        assert!(facts.vendor == hosted.name && is_leading, "{facts:?}");
    }
}

#[test]
fn a_name_finds_its_model_where_it_can_mean_no_other() {
    let (local, gateway) = ("http://127.0.0.1:1", "https://llm.example.com/v1");
    let router = "https://openrouter.ai/api/v1";
    for (base, id, expected) in [
        (local, "claude-sonnet-5-6", Some("claude-sonnet-5-6")),
        (local, "claude-sonnet-5-6-20261101", Some("claude-sonnet-5-6")),
        (gateway, "Anthropic/Claude-Sonnet-5.6", Some("claude-sonnet-5-6")),
        (gateway, "bedrock/us.anthropic.claude-opus-4-6-v1:0", Some("claude-opus-4-6")),
        (gateway, "claude-haiku-4-5@20251001", Some("claude-haiku-4-5")),
        (gateway, "gpt-5.4-2026-03-05", Some("gpt-5.4")),
        (gateway, "models/gemini-4-argon", Some("gemini-4-argon")),
        (gateway, "deepseek-v4-pro", Some("deepseek-v4-pro")),
        (router, "openai/gpt-oss-20b:nitro", Some("openai/gpt-oss-20b")),
        (local, "deepseek-v4-pro", None),
        (local, "openai/gpt-oss-20b", None),
        (local, "qwen3", None),
        (gateway, "qwen/qwen3-8b", None),
        (gateway, "gpt-35-turbo", None),
    ] {
        assert_eq!(facts(base, id).map(|facts| facts.id), expected, "{id} at {base}");
    }
}

#[test]
fn a_newer_model_is_like_its_predecessor_but_has_no_price() {
    let newer = facts("https://api.anthropic.com", "claude-sonnet-9").unwrap();
    assert!(newer.adaptive_thinking && newer.context_tokens == 1_000_000);
    assert_eq!(newer.tariff, None);
}

#[test]
fn a_level_becomes_the_nearest_effort() {
    for (id, level, expected) in [
        ("gpt-5.4", "off", "none"),
        ("gpt-5.4", "minimal", "low"),
        ("gpt-5.4", "max", "xhigh"),
        ("gpt-5.4", "turbo", "turbo"),
        ("claude-sonnet-5-6", "off", "low"),
    ] {
        assert_eq!(facts("http://localhost", id).unwrap().effort(level), expected);
    }
}
