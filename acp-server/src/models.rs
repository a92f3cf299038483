//! `coddy models`: the models that can be chosen, with what is known about each.

use std::process::ExitCode;
use std::sync::Arc;

use coddy_admin::Report;
use coddy_config::{
    Config, ConfigSource, Env, HOSTED_PROVIDERS, ModelConfig, Overrides, Price, ProviderConfig,
};
use coddy_engine::{LocalModels, ops};
use serde::Serialize;

#[derive(clap::Args)]
pub struct Options {
    /// Show only the models whose id or aliases hold all of these, in any letter case
    words: Vec<String>,
}

/// What nobody knows is `None`.
#[derive(Serialize)]
struct Row {
    id: String,
    aliases: Vec<String>,
    is_default: bool,
    context_tokens: Option<u64>,
    output_tokens: Option<u64>,
    price: Option<Price>,
    reasoning_levels: Vec<String>,
    images: Option<bool>,
}

pub async fn run(
    options: Options,
    is_json: bool,
    env: Env,
    places: Overrides,
) -> anyhow::Result<ExitCode> {
    let mut report = Report::new(is_json, &env);
    let outcome = list(&options.words, env, places, &mut report).await;
    coddy_admin::conclude(report, outcome)
}

async fn list(
    words: &[String],
    env: Env,
    places: Overrides,
    report: &mut Report,
) -> anyhow::Result<()> {
    let source = Arc::new(ConfigSource::new(env, places)?);
    let mut config = source.current()?;
    let served = LocalModels::of_all(&ops::new_engine(source), &config).await;
    report.warn_each(&served.problems);
    if config.providers.is_empty() && served.models.is_empty() {
        report.warn("no provider is set up, so each of these needs its key: run `coddy login`");
        config = Arc::new(with_every_hosted_provider(&config));
    }
    let mut rows = rows(&config, served);
    rows.retain(|row| row.matches(words));
    report.show(&rows, |rows, report| {
        if rows.is_empty() {
            report.line("No model matches. `coddy models` without words lists them all.");
        } else {
            let header = ["MODEL", "CONTEXT", "OUTPUT", "$/M IN", "$/M OUT", "IMAGES", "REASONING"];
            report.table(header, rows.iter().map(Row::cells));
        }
    })
}

fn with_every_hosted_provider(config: &Config) -> Config {
    let providers = HOSTED_PROVIDERS.iter().map(|hosted| ProviderConfig {
        name: hosted.name.into(),
        kind: hosted.kind.into(),
        api_base: Some(hosted.api_base.into()),
        ..ProviderConfig::default()
    });
    Config { providers: providers.collect(), ..config.clone() }
}

fn rows(config: &Config, served: LocalModels) -> Vec<Row> {
    let mut ids = config.catalog().all();
    for (id, _) in &served.models {
        if !ids.contains(id) {
            ids.push(id.clone());
        }
    }
    let default = config.default_model().ok().map(|model| &model.model);
    let row = |id: String| {
        let context = served.models.iter().find(|(each, _)| *each == id).and_then(|it| it.1);
        let is_default = default == Some(&id);
        Row::of(config.catalog().row(id), context, is_default)
    };
    ids.into_iter().map(row).collect()
}

impl Row {
    /// The config beats the server, which beats the table.
    fn of(model: ModelConfig, served_context: Option<u64>, is_default: bool) -> Self {
        let (facts, given) = (model.facts(), |tokens: u64| Some(tokens).filter(|it| *it > 0));
        Self {
            is_default,
            context_tokens: given(model.max_context_tokens)
                .or(served_context)
                .or(facts.map(|facts| facts.context_tokens)),
            output_tokens: given(model.max_tokens).or(facts.map(|facts| facts.output_tokens)),
            price: model.tariff().map(|tariff| tariff.base),
            reasoning_levels: model.levels().into_iter().map(str::to_owned).collect(),
            images: model.multimodal.or(facts.map(|facts| facts.sees_images)),
            id: model.model,
            aliases: model.aliases,
        }
    }

    fn matches(&self, words: &[String]) -> bool {
        // Vendors write one version as 5.6 and as 5-6.
        let plain = |text: &str| text.to_lowercase().replace('.', "-");
        let names = plain(&format!("{} {}", self.id, self.aliases.join(" ")));
        plain(&words.join(" ")).split_whitespace().all(|word| names.contains(word))
    }

    fn cells(&self) -> [String; 7] {
        fn or_dash(value: Option<impl ToString>) -> String {
            value.map_or_else(|| "-".into(), |value| value.to_string())
        }
        [
            format!("{}{}", self.id, if self.is_default { " (default)" } else { "" }),
            or_dash(self.context_tokens),
            or_dash(self.output_tokens),
            or_dash(self.price.map(|price| price.input)),
            or_dash(self.price.map(|price| price.output)),
            or_dash(self.images.map(|sees| if sees { "yes" } else { "no" })),
            self.reasoning_levels.join(" "),
        ]
    }
}
