//! `/model`, which also asks local servers what they have.

use std::fmt::Write;
use std::sync::Arc;

use coddy_config::Config;
use coddy_config::text::{clip, one_line};
use futures_util::FutureExt;

use super::commands::Effect;
use crate::{LocalModels, Result, Session, Setting};

pub(super) fn run(session: &Arc<Session>, name: &str) -> Result<Effect> {
    let (session, config) = (session.clone(), session.engine.config()?);
    let name = clip(name, 200).into_owned();
    if name.is_empty() {
        return Ok(Effect::Answer(async move { list(&session, &config).await }.boxed()));
    }
    let provider = name.split_once('/').and_then(|(provider, _)| config.provider(provider));
    let local = provider.filter(|provider| LocalModels::asks(provider)).cloned();
    let is_known = |kind: &str| {
        let current = session.settings(&config).model;
        config.model(&name).is_ok()
            || (kind != "ollama" && config.catalog().find(&name, current.as_ref()).is_ok())
    };
    let Some(provider) = local.filter(|provider| !is_known(&provider.kind)) else {
        session.change([Setting::Model(name)])?;
        return Ok(Effect::answer(session.settings(&config).summary()));
    };
    let answer = async move {
        let served = LocalModels::of(&session.engine, &config, &provider).await;
        let ids: Vec<_> = served.models.iter().map(|(id, _)| id.as_str()).collect();
        // Ollama's default tag may be left out.
        if !ids.iter().any(|id| *id == name || id.strip_suffix(":latest") == Some(&name)) {
            let cause = served.problems.first().cloned().unwrap_or_else(|| match ids.len() {
                0 => format!("{} lists no models", provider.name),
                _ => format!("{} has {}", provider.name, ids.join(", ")),
            });
            return format!("The model was not changed to {name:?}: {cause}");
        }
        match session.change([Setting::KnownModel(name)]) {
            Ok(()) => session.settings(&config).summary(),
            Err(error) => error.to_string(),
        }
    };
    Ok(Effect::Answer(answer.boxed()))
}

async fn list(session: &Session, config: &Arc<Config>) -> String {
    let served = LocalModels::of_all(&session.engine, config).await;
    let mut ids = config.catalog().offered();
    for (id, _) in served.models {
        if !ids.contains(&id) {
            ids.push(id);
        }
    }
    let mut text = session.settings(config).summary() + "\n\n";
    for id in ids {
        let _ = writeln!(text, "- `{}`", one_line(&id).replace('`', "'"));
    }
    for problem in served.problems {
        let _ = write!(text, "\n{problem}\n");
    }
    text + "\n`/model NAME` chooses one. `coddy models` lists all, with their limits and prices."
}
