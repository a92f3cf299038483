use super::*;

fn load(text: &str, variables: &[(&str, &str)], model: Option<&str>) -> Result<Config, String> {
    let loader = Loader {
        home: &Home { dir: "/h".into(), user: None },
        file: Path::new("config.yaml"),
        env: variables.iter().copied().collect(),
        secrets: &Secrets::default(),
        overrides: &Overrides { model: model.map(str::to_owned), ..Overrides::default() },
        text,
    };
    loader.load().map_err(|error| error.to_string())
}

#[test]
fn a_bad_file_gives_line_key_and_what_was_expected() {
    for (text, expected) in [
        ("agent:\n\n  max_turns: many", "3: agent.max_turns: expected a whole number, 0 or more"),
        (
            "subagents: {project_trust: x}",
            "1: subagents.project_trust: expected one of ask, allow, deny",
        ),
        (
            "#\ntools:\n  command_allowlist:\n    a: b",
            "3: tools.command_allowlist: expected a list, such as [a, b], found a mapping",
        ),
        (
            "models:\n- model: a/b\n- model: c",
            "3: models[1].model: expected <provider>/<id>, such as openai/gpt-5",
        ),
        (
            "providers:\n- {name: a, type: openai}\n- name: b",
            "3: providers[1].type: expected one of openai, openai_responses, anthropic, ollama, replay",
        ),
        (
            "models:\n- model: a/b\n  toolset: lean",
            "3: models[0].toolset: expected the name of an entry of toolsets",
        ),
    ] {
        assert_eq!(load(text, &[], None).err().unwrap(), format!("config.yaml:{expected}"));
    }
    let error = load("agent:\n  model: a\n max_turns: 3", &[], None).err().unwrap();
    assert!(error.starts_with("config.yaml:3: not valid YAML"), "{error}");
}

#[test]
fn an_alias_names_one_model() {
    let text = "providers: [{name: a, type: openai}]\nmodels:\n- {model: a/b, aliases: [haiku]}\n";
    assert_eq!(load(text, &[], Some("Haiku")).unwrap().default_model().unwrap().model, "a/b");
    let error = load(&format!("{text}- {{model: a/c, aliases: [HAIKU]}}"), &[], None).err();
    let expected = "config.yaml:4: models[1].aliases: expected names that no other model has";
    assert_eq!(error.as_deref(), Some(expected));
}

#[test]
fn nothing_null_and_zero_mean_the_default() {
    for text in
        ["", "# only a note\n", "subagents:\n", "subagents: {max_concurrent: 0, dirs: null}"]
    {
        assert_eq!(load(text, &[], None).unwrap().subagents, Default::default(), "{text}");
    }
    assert_eq!(load("subagents: {max_depth: 0}", &[], None).unwrap().subagents.max_depth, 0);
}

#[test]
fn a_variable_is_one_value_of_any_type() {
    let text = "providers:\n- name: a\n  type: OpenAI\n  api_key: $KEY\nagent:\n  max_turns: ${N}";
    let config = load(text, &[("KEY", "a: \"b\" # c d"), ("N", "7")], None).unwrap();
    assert_eq!(config.providers[0].api_key.as_ref().unwrap().expose(), "a: \"b\" # c d");
    assert_eq!((config.agent.max_turns, config.warnings.len()), (7, 0));
}

#[test]
fn what_is_not_supported_is_named_once_and_its_secrets_are_kept() {
    let text = "providers: [{name: a, type: devin, x: 1}, {name: b, type: openai, x: 2}]\nswarm: \
                {token: swarm-secret-1}";
    let config = load(text, &[], None).unwrap();
    assert_eq!(
        config.warnings,
        [
            "these keys are not supported and have no effect: providers.x, swarm",
            "provider a: type devin is not supported, so its models will fail"
        ]
    );
    assert_eq!(config.secrets.redact("swarm-secret-1"), crate::REDACTED);
}

#[test]
fn the_environment_and_a_flag_are_enough() {
    let (openai, anthropic) = (("OPENAI_API_KEY", "k"), ("ANTHROPIC_API_KEY", "k"));
    let local = ("OPENAI_BASE_URL", "http://127.0.0.1:1/v1");
    let (router, gemini) = (("OPENROUTER_API_KEY", "k"), ("GEMINI_API_KEY", "k"));
    let claude_box = ("ANTHROPIC_BASE_URL", "http://127.0.0.1:1");
    let via_router = ("OPENAI_BASE_URL", "https://openrouter.ai/api/v1");
    for (variables, flag, expected) in [
        (vec![openai, anthropic], None, "openai/gpt-6.2-sol"),
        (vec![anthropic], None, "anthropic/claude-sonnet-5-6"),
        (vec![openai, anthropic], Some("claude-x"), "anthropic/claude-x"),
        (vec![local], Some("Qwen/Qwen3"), "openai/Qwen/Qwen3"),
        (vec![local], Some("openai/local"), "openai/local"),
        (vec![local, openai], None, "openai/gpt-5.4"),
        (vec![local], Some("openai/gpt-5.4"), "openai/gpt-5.4"),
        (vec![local], Some("openai/gpt-oss-20b"), "openai/openai/gpt-oss-20b"),
        (vec![local], Some("openai/openai/x"), "openai/openai/x"),
        (vec![local], Some("ollama/x"), "openai/ollama/x"),
        (vec![local, gemini], Some("gemini-4-argon"), "openai/gemini-4-argon"),
        (vec![local, router], Some("meta-llama/X"), "openai/meta-llama/X"),
        (vec![local, gemini], Some("gemini/gemini-4-argon"), "openai/gemini/gemini-4-argon"),
        (vec![local, anthropic], Some("sonnet"), "openai/sonnet"),
        (vec![claude_box, gemini], Some("gemini-4-argon"), "anthropic/gemini-4-argon"),
        (
            vec![("OPENAI_BASE_URL", "https://api.openai.com/v1"), gemini],
            None,
            "gemini/gemini-4-argon",
        ),
        (vec![via_router], Some("haiku"), "openai/anthropic/claude-haiku-5.5"),
        (vec![via_router], Some("openai/gpt-5.4"), "openai/openai/gpt-5.4"),
        (vec![via_router, openai], None, "openai/anthropic/claude-sonnet-5.6"),
        (vec![router], Some("anthropic/claude-x"), "openrouter/anthropic/claude-x"),
        (vec![router], Some("Haiku"), "openrouter/anthropic/claude-haiku-5.5"),
        (vec![openai, router], Some("qwen/new"), "openrouter/qwen/new"),
        (vec![openai, gemini], Some("gemini-4-neon"), "gemini/gemini-4-neon"),
        (vec![openai, anthropic], Some("opus"), "anthropic/claude-opus-5-6"),
        (vec![], Some("ollama/qwen3:8b"), "ollama/qwen3:8b"),
        (vec![anthropic], Some("ollama/a/b"), "ollama/a/b"),
    ] {
        assert_eq!(load("", &variables, flag).unwrap().default_model().unwrap().model, expected);
    }
    assert!(load("", &[], Some("x")).err().unwrap().starts_with("no model is configured"));
}

#[test]
fn a_model_whose_maker_has_no_key_leads_to_the_login() {
    for (key, flag, maker) in [
        ("OPENAI_API_KEY", "anthropic/x", "anthropic"),
        ("OPENAI_API_KEY", "Opus", "anthropic"),
        ("OPENAI_API_KEY", "claude-sonnet-5-6", "anthropic"),
        ("ANTHROPIC_API_KEY", "gpt-5.4", "openai"),
        ("GEMINI_API_KEY", "deepseek/x", "deepseek"),
    ] {
        let error = load("", &[(key, "k")], Some(flag)).err().unwrap();
        assert!(error.contains(&format!("`coddy login {maker}`")), "{error}");
    }
}

#[test]
fn an_address_that_got_lost_bars_its_provider_alone() {
    for (keys, fault) in [
        ("api_base: '${URL}'", Some("api_base needs the variable URL, which is not set")),
        ("api_base: $URL/v1", Some("api_base needs the variable URL")),
        ("api_base: 'http://${BOX}/v1'", Some("api_base needs the variable BOX")),
        ("base_url: 'http://box/v1'", Some("base_url is not a key")),
        ("baseURL: $URL", Some("baseURL is not a key")),
        ("endpoint: 'box:80'", Some("endpoint is not a key")),
        ("api_bsae: 'http://box/v1'", Some("api_bsae is not a key")),
        ("options: {baseURL: box}", Some("options is not a key")),
        ("api_base: 'http://box/v1', url: x", None),
        ("api_base: '', proxy: 'http://p', colour: red", None),
        ("api_key_command: 'curl http://vault'", None),
    ] {
        let text = format!(
            "providers: [null, {{name: a, type: openai}}, {{name: b, type: openai, {keys}}}]"
        );
        let Config { providers, warnings, .. } = load(&text, &[], None).unwrap();
        assert_eq!(providers[0].fault, None);
        assert_eq!(providers[1].fault.is_some(), fault.is_some(), "{keys}");
        let told = fault.map(|fault| format!("provider b cannot be used: {fault}"));
        assert!(warnings.concat().contains(&told.unwrap_or_default()), "{warnings:?}");
    }
}

#[test]
fn beside_a_list_another_model_needs_its_provider() {
    let text = "providers: [{name: a, type: openai}]\nmodels: [{model: a/big}]\n";
    let unlisted = "a/new is not one of models, so it has the default settings and no toolset";
    for (flag, expected) in [
        ("big", Ok("")),
        ("a/new", Ok(unlisted)),
        ("bgi", Err("unknown model \"bgi\"; the configured models are: a/big")),
    ] {
        let warned = load(text, &[], Some(flag)).map(|config| config.warnings.concat());
        assert_eq!(warned.as_deref().map_err(String::as_str), expected);
    }
    let config = load(&format!("{text}agent: {{model: b/big}}"), &[], None).unwrap();
    let provider = config.provider_of(config.default_model().unwrap());
    assert!(matches!(provider, Err(ConfigError::UnknownProvider { .. })));
}

#[test]
fn an_address_decides_the_api_and_a_variable_may_supply_it() {
    let (base, key) = (("OPENAI_BASE_URL", "http://box/v1"), ("OPENAI_API_KEY", "k"));
    let (own, lookalike) = ("https://api.openai.com/v1", "https://api.openai.com.example/v1");
    for (entry, variables, expected) in [
        ("", vec![key], ("openai_responses", None)),
        ("", vec![("OPENAI_BASE_URL", own)], ("openai_responses", Some(own))),
        ("", vec![("OPENAI_BASE_URL", lookalike)], ("openai", Some(lookalike))),
        ("", vec![("DEEPSEEK_API_KEY", "k")], ("openai", Some("https://api.deepseek.com"))),
        ("{name: openai, type: openai}", vec![], ("openai_responses", None)),
        ("{name: openai, type: openai}", vec![base], ("openai", Some(base.1))),
        ("{name: a, type: openai, api_key: k}", vec![base, key], ("openai", Some(base.1))),
        ("{name: a, type: openai, api_key: own}", vec![base, key], ("openai_responses", None)),
        ("{name: openai, type: openai, api_key: k}", vec![base, key], ("openai", Some(base.1))),
        ("{name: openai, type: openai, api_key: own}", vec![base], ("openai_responses", None)),
        (
            "{name: openai, type: openai, api_key_command: x}",
            vec![base],
            ("openai_responses", None),
        ),
        ("{name: a, type: ollama}", vec![], ("ollama", Some("http://127.0.0.1:11434"))),
    ] {
        let config = load(&format!("providers: [{entry}]"), &variables, None).unwrap();
        let provider = &config.providers[0];
        assert_eq!((&*provider.kind, provider.api_base.as_deref()), expected, "{entry}");
    }
}

#[test]
fn an_entry_that_would_ignore_a_base_variable_must_say_its_address() {
    for (entry, (variable, base), fails) in [
        ("name: openai, type: openai, api_key: own", ("OPENAI", "http://box"), true),
        ("name: a, type: openai_responses", ("OPENAI", "http://box"), true),
        ("name: a, type: anthropic, api_key_command: x", ("ANTHROPIC", "http://box"), true),
        ("name: gemini, type: openai, api_key: own", ("GEMINI", "http://box"), true),
        ("name: gemini, type: openai, api_key: own", ("OPENAI", "http://box"), false),
        ("name: a, type: openai, api_key: own", ("OPENAI", "https://api.openai.com/v1"), false),
        ("name: a, type: openai, api_base: 'http://b'", ("OPENAI", "http://box"), false),
    ] {
        let variable = format!("{variable}_BASE_URL");
        let config = load(&format!("providers: [{{{entry}}}]"), &[(&variable, base)], None);
        assert_eq!(config.unwrap().warnings.concat().contains(&variable), fails, "{entry}");
    }
}
