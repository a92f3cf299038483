//! A search through a SearXNG instance or Brave's API.

use coddy_config::text::{clip, one_line};
use coddy_config::{Config, Secret};
use coddy_http::{Route, describe};
use reqwest::header::ACCEPT;
use reqwest::{RequestBuilder, Url};
use serde_json::Value;

use super::parse_url;

const BRAVE_URL: &str = "https://api.search.brave.com/res/v1/web/search";
const DEFAULT_RESULTS: u64 = 8;
const MAX_RESULTS: u64 = 20;
const MAX_SNIPPET_CHARS: usize = 400;

pub(crate) struct Query {
    pub words: String,
    pub page: Option<u64>,
    pub max_results: Option<u64>,
}

impl Query {
    fn count(&self) -> u64 {
        self.max_results.unwrap_or(DEFAULT_RESULTS).min(MAX_RESULTS)
    }
}

#[derive(Debug, PartialEq)]
pub(crate) struct Hit {
    pub title: String,
    pub url: Url,
    pub snippet: String,
}

pub(crate) enum SearchEngine {
    Searxng(String),
    Brave(Secret),
}

impl SearchEngine {
    pub fn of(config: &Config) -> Option<Self> {
        let settings = &config.tools.websearch;
        let in_variable = || config.env.get("BRAVE_API_KEY").map(Secret::new);
        let key = || settings.brave_api_key.clone().or_else(in_variable);
        settings.searxng_url.clone().map(Self::Searxng).or_else(|| key().map(Self::Brave))
    }

    pub async fn search(&self, query: &Query, config: &Config) -> Result<Vec<Hit>, String> {
        let failed = |cause: String| match self {
            Self::Searxng(_) => format!(
                "{cause}; check tools.websearch.searxng_url, and that the instance allows the \
                 json format"
            ),
            Self::Brave(_) => format!("{cause}; check the Brave key and its quota"),
        };
        let sent = self.request(query, config).map_err(failed)?.send().await;
        let response = sent.map_err(describe).map_err(failed)?;
        if !response.status().is_success() {
            return Err(failed(format!("the search engine answered {}", response.status())));
        }
        let (body, is_cut) = super::read_body(response).await.map_err(failed)?;
        if is_cut {
            let limit = super::MAX_BODY_BYTES >> 20;
            return Err(format!("the search engine's reply is over {limit} MiB; narrow the query"));
        }
        let reply = serde_json::from_slice(&body)
            .map_err(|_| failed("the search engine's reply is not JSON".into()))?;
        Ok(self.hits(&reply).take(query.count() as usize).collect())
    }

    pub(super) fn request(&self, query: &Query, config: &Config) -> Result<RequestBuilder, String> {
        let address = match self {
            Self::Searxng(base) => {
                format!("{}/search", base.trim_end_matches('/').trim_end_matches("/search"))
            }
            Self::Brave(_) => BRAVE_URL.to_owned(),
        };
        let url = Url::parse(&address).map_err(|_| "the search engine's address is not a URL")?;
        let client = Route::to(&url, None, &config.env).build(|builder| builder);
        let request = (client.map_err(|error| error.to_string())?.get(url))
            .header(ACCEPT, "application/json")
            .query(&[("q", config.secrets.redact(&query.words))]);
        let page = query.page.unwrap_or(1);
        Ok(match self {
            Self::Searxng(_) => request.query(&[("format", "json"), ("pageno", &page.to_string())]),
            Self::Brave(key) => request
                .header("x-subscription-token", key.expose())
                .query(&[("count", query.count()), ("offset", page - 1)])
                .query(&[("text_decorations", false)]),
        })
    }

    pub(super) fn hits<'a>(&self, reply: &'a Value) -> impl Iterator<Item = Hit> + use<'a> {
        let (results, snippet) = match self {
            Self::Searxng(_) => (&reply["results"], "content"),
            Self::Brave(_) => (&reply["web"]["results"], "description"),
        };
        let line = |text: &Value| {
            clip(&one_line(text.as_str().unwrap_or_default()), MAX_SNIPPET_CHARS).into_owned()
        };
        results.as_array().into_iter().flatten().filter_map(move |result| {
            let url = parse_url(result["url"].as_str()?, None).ok()?;
            Some(Hit { title: line(&result["title"]), url, snippet: line(&result[snippet]) })
        })
    }
}
