//! From what someone calls a model to its row, and which models are on offer.

use crate::facts::{Lookup, table, undated};
use crate::{Config, ConfigError, ModelConfig, ProviderConfig, vendors};

/// Names that stand for the current Claude of that size.
const SIZES: [&str; 3] = ["haiku", "sonnet", "opus"];
/// A picker gets only the leading models of a provider that has more than this.
const MAX_PICKER_MODELS: usize = 40;
const MAX_NEAR_NAMES: usize = 3;
const MIN_LIKENESS: f64 = 0.7;

/// The models that one config can name: its own rows, and the table's for its providers.
#[derive(Clone, Copy)]
pub struct Models<'a>(pub(crate) &'a Config);

impl<'a> Models<'a> {
    /// A row's id or alias, a size of Claude, or a model of the table, with or without its
    /// provider. `current` is the session's model, whose provider is tried first.
    pub fn find(
        self,
        name: &str,
        current: Option<&ModelConfig>,
    ) -> Result<ModelConfig, ConfigError> {
        let (config, name) = (self.0, name.trim());
        let rows = || config.models.iter().chain(current);
        let row = config.model(name).ok().or_else(|| rows().find(|row| row.model == name));
        if let Some(row) = row.or_else(|| rows().find(|row| row.api_id() == name)) {
            return Ok(row.clone());
        }
        // Ollama has no table, and says itself when it lacks a model.
        let is_ollamas = name.split_once('/').is_some_and(|(prefix, id)| {
            let is_in_use = |provider: &ProviderConfig| {
                !provider.is_implicit || rows().any(|row| row.provider_name() == prefix)
            };
            let provider = config.provider(prefix).filter(|_| !id.is_empty());
            provider.is_some_and(|provider| provider.kind == "ollama" && is_in_use(provider))
        });
        if is_ollamas {
            return Ok(self.row(name.to_owned()));
        }
        let id = self.in_table(name, current).ok_or_else(|| self.unknown(name))?;
        Ok(self.row(id))
    }

    /// The row with this `provider/id`, else one with the default settings.
    pub fn row(self, id: String) -> ModelConfig {
        if let Some(row) = self.0.models.iter().find(|row| row.model == id) {
            return row.clone();
        }
        let mut row = ModelConfig::implicit(id);
        row.lookup = self.0.provider_of(&row).map(Lookup::at).unwrap_or_default();
        row
    }

    /// Every id: the config's first, then the table's.
    pub fn all(self) -> Vec<String> {
        self.listing(usize::MAX)
    }

    /// As many of those as suit a picker.
    pub fn offered(self) -> Vec<String> {
        self.listing(MAX_PICKER_MODELS)
    }

    fn listing(self, most: usize) -> Vec<String> {
        let mut ids: Vec<_> = self.0.models.iter().map(|row| row.model.clone()).collect();
        for (provider, vendor) in self.vendors(None) {
            let is_listed = |it: &table::Entry| {
                let plain = undated(it.id);
                !it.has("old") && (plain == it.id || table::get(vendor, plain).is_none())
            };
            let entries = table::starting_with(vendor, "").filter(is_listed);
            let (mut shown, others): (Vec<_>, Vec<_>) = entries.partition(|it| it.has("leading"));
            if shown.len() + others.len() <= most {
                shown.extend(others);
            }
            let named = shown.iter().map(|entry| format!("{}/{}", provider.name, entry.id));
            ids.extend(named.filter(|id| self.0.models.iter().all(|row| row.model != *id)));
        }
        ids
    }

    /// The providers that serve a vendor's models. One that only has a vendor's name may be any
    /// server, so it counts once a model of that vendor is in use there.
    fn vendors(self, current: Option<&ModelConfig>) -> Vec<(&'a ProviderConfig, &'static str)> {
        let served_by = |provider: &'a ProviderConfig| {
            let is_there = |row: &&ModelConfig| row.provider_name() == provider.name;
            // The row that comes with a key says nothing of a server that was given another model.
            let chosen = current.or(self.0.default_model().ok()).filter(is_there);
            let rows =
                if provider.is_implicit && chosen.is_some() { &[][..] } else { &self.0.models };
            let mut own = rows.iter().filter(is_there).chain(chosen);
            let in_use = || {
                own.find_map(|row| {
                    let facts = row.facts().filter(|facts| !facts.is_old)?;
                    (facts.id == undated(row.api_id())).then_some(facts.vendor)
                })
            };
            Some((provider, vendors::at_address(provider).or_else(in_use)?))
        };
        self.0.providers.iter().filter_map(served_by).collect()
    }

    fn in_table(self, name: &str, current: Option<&ModelConfig>) -> Option<String> {
        let mut vendors = self.vendors(current);
        let is_own = |provider: &ProviderConfig| {
            current.is_none_or(|current| current.provider_name() == provider.name)
        };
        vendors.sort_by_key(|(provider, _)| !is_own(provider));
        let at = |(provider, vendor): &(&ProviderConfig, &str), name: &str| {
            Some(format!("{}/{}", provider.name, id_at(vendor, name)?))
        };
        if let Some((prefix, id)) = name.split_once('/')
            && self.0.provider(prefix).is_some()
        {
            let named = vendors.iter().find(|(provider, _)| provider.name == prefix);
            return named.and_then(|named| at(named, id));
        }
        // A size never moves the work to another provider.
        vendors.iter().filter(|it| !is_size(name) || is_own(it.0)).find_map(|each| at(each, name))
    }

    fn unknown(self, name: &str) -> ConfigError {
        if self.0.models.is_empty() {
            return self.0.no_model();
        }
        let known: Vec<_> = self.0.models.iter().map(|row| row.model.clone()).collect();
        let wanted: String = name.to_lowercase().chars().take(100).collect();
        let likeness = |id: &str| {
            let forms = [id, id.rsplit('/').next().unwrap_or(id)];
            let scores = forms.map(|form| strsim::normalized_damerau_levenshtein(form, &wanted));
            scores[0].max(scores[1])
        };
        let mut scored: Vec<_> = self.all().into_iter().map(|id| (likeness(&id), id)).collect();
        scored.retain(|(score, _)| *score >= MIN_LIKENESS);
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let near = scored.into_iter().take(MAX_NEAR_NAMES).map(|(_, id)| id);
        let near = near.filter(|id| !known.contains(id)).collect();
        ConfigError::UnknownModel { id: name.to_owned(), known, near }
    }
}

pub(crate) fn is_size(name: &str) -> bool {
    SIZES.iter().any(|size| size.eq_ignore_ascii_case(name))
}

/// The vendor's id for a name.
fn id_at(vendor: &str, name: &str) -> Option<&'static str> {
    let lower = name.to_ascii_lowercase();
    if !is_size(name) {
        return table::get(vendor, name).or_else(|| table::get(vendor, &lower)).map(|it| it.id);
    }
    let maker = if vendor == "openrouter" { "anthropic/" } else { "" };
    let family = format!("{maker}claude-{lower}");
    table::starting_with(vendor, &family).find(|it| it.has("leading")).map(|it| it.id)
}
