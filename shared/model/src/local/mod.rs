//! Servers that people run themselves: which program answers, and how much context a model has.
//!
//! A server that may cut a long prompt in silence is asked before the first request. Any other is
//! asked beside it, and only if it is slow or looks like a program that we know.

mod address;
mod ollama;
mod survey;

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use coddy_config::ProviderConfig;
use reqwest::header::{DATE, HeaderMap, SERVER};
use tokio::sync::OnceCell;

pub(crate) use self::address::Address;
pub(crate) use self::ollama::endpoint as ollama_endpoint;
pub use self::survey::Served;
pub(crate) use self::survey::Survey;
use self::survey::{Listing, Program};
use crate::Model;
use crate::error::{ErrorKind, Result};
use crate::net::{self, Endpoint, Sent};
use crate::stream::Source;

/// No model reads a first prompt this fast, so a server that answers sooner runs none.
const HEAD_START: Duration = Duration::from_millis(50);
const MAX_REMEMBERED_MODELS: usize = 1024;

/// What servers have said, by address and model.
#[derive(Default)]
pub(crate) struct Memory(parking_lot::Mutex<HashMap<(String, String), Arc<Answers>>>);

#[derive(Default)]
struct Answers {
    first: OnceCell<Found>,
    /// Some servers know a model's context only when a request has loaded it.
    context_once_loaded: OnceCell<Option<u64>>,
    card: OnceCell<ollama::Card>,
}

#[derive(Clone, Copy)]
struct Found {
    program: Program,
    context_tokens: Option<u64>,
}

/// One model at such a server.
#[derive(Clone)]
pub(crate) struct Local {
    endpoint: Endpoint,
    address: Address,
    answers: Arc<Answers>,
}

impl Memory {
    /// Nothing for a hosted provider.
    pub fn local(&self, provider: &ProviderConfig, endpoint: &Endpoint, id: &str) -> Option<Local> {
        let address = Address::of(provider, endpoint)?;
        let mut known = self.0.lock();
        if known.len() == MAX_REMEMBERED_MODELS {
            known.clear();
        }
        let answers = known.entry((endpoint.url.to_string(), id.to_owned())).or_default().clone();
        Some(Local { endpoint: endpoint.clone(), address, answers })
    }
}

impl Local {
    /// A failure is left for the request to meet again and report.
    pub async fn learn(&self, model: &Model) {
        if self.address.expected.is_some() {
            let _ = self.identify(model).await;
        }
        if self.program() == Some(Program::Ollama) {
            let _ = self.card(model).await;
        }
    }

    pub fn context_tokens(&self) -> Option<u64> {
        let Answers { first, context_once_loaded, card } = &*self.answers;
        match card.get() {
            Some(card) => Some(card.context_tokens),
            None => first.get()?.context_tokens.or_else(|| *context_once_loaded.get()?),
        }
    }

    pub fn context_remedy(&self) -> &'static str {
        match self.program().or(self.address.expected) {
            Some(Program::Ollama) => {
                "raise max_context_tokens for this model, or num_ctx in its Modelfile, or pull a \
                 model with a larger context"
            }
            Some(Program::LlamaCpp) => {
                "start llama-server with a larger --ctx-size, which its --parallel slots divide"
            }
            Some(Program::Vllm) => "start vLLM with a larger --max-model-len",
            Some(Program::LmStudio) => "load the model in LM Studio with a larger context length",
            Some(Program::Other) | None => {
                "start the server with a larger context, and give that as max_context_tokens"
            }
        }
    }

    pub async fn ask(&self, model: &Model, body: Vec<Bytes>) -> Result<Source> {
        if self.address.expected == Some(Program::Ollama) {
            self.identify(model).await.map_err(ollama::explain)?;
        }
        let sent = match self.program() {
            Some(Program::Ollama) => None,
            Some(_) => Some(net::send(model, &self.endpoint, body.clone()).await?),
            None => self.send_and_identify(model, body.clone()).await?,
        };
        let Some(sent) = sent else {
            let card = self.card(model).await?;
            return ollama::ask(model, &self.address, card, &body.concat()).await;
        };
        if sent.response.status().is_success() {
            self.ask_again_once_loaded(model).await;
        }
        net::receive(model, &self.endpoint, sent).await
    }

    /// Gives the request up if the server turns out to be Ollama, which may have cut it.
    async fn send_and_identify(&self, model: &Model, body: Vec<Bytes>) -> Result<Option<Sent>> {
        let found_ollama = async {
            tokio::time::sleep(HEAD_START).await;
            // In a task of its own, so that it is asked once even if the reply comes first.
            let (local, model) = (self.clone(), model.clone());
            let _ = tokio::spawn(async move { local.identify(&model).await }).await;
            self.program() == Some(Program::Ollama)
        };
        let sending = pin!(net::send(model, &self.endpoint, body));
        let sent = tokio::select! {
            biased;
            sent = sending => sent?,
            true = found_ollama => return Ok(None),
        };
        if may_be_known_program(sent.response.headers()) {
            let _ = self.identify(model).await;
        }
        Ok((self.program() != Some(Program::Ollama)).then_some(sent))
    }

    fn program(&self) -> Option<Program> {
        self.answers.first.get().map(|found| found.program)
    }

    async fn identify(&self, model: &Model) -> Result<Found> {
        let ask = || async {
            let expects_ollama = self.address.expected == Some(Program::Ollama);
            let listing = match self.survey(model).listing().await {
                Ok(listing) => listing,
                // It may be up by the next request.
                Err(failure) if failure.kind == ErrorKind::Unreachable || expects_ollama => {
                    return Err(failure);
                }
                Err(_) => Listing::default(),
            };
            let context_tokens = listing.context_of(model.row().api_id());
            Ok(Found { program: listing.program, context_tokens })
        };
        self.answers.first.get_or_try_init(ask).await.copied()
    }

    async fn ask_again_once_loaded(&self, model: &Model) {
        let loads_on_demand = matches!(self.program(), Some(Program::LmStudio | Program::LlamaCpp));
        if loads_on_demand && self.context_tokens().is_none() {
            let ask = || async {
                self.survey(model).listing().await.ok()?.context_of(model.row().api_id())
            };
            self.answers.context_once_loaded.get_or_init(ask).await;
        }
    }

    async fn card(&self, model: &Model) -> Result<&ollama::Card> {
        let survey = self.survey(model);
        let ask = || ollama::Card::ask(&survey, model.row().api_id());
        self.answers.card.get_or_try_init(ask).await.map_err(ollama::explain)
    }

    fn survey<'a>(&'a self, model: &'a Model) -> Survey<'a> {
        Survey { link: model.link(&self.endpoint), address: &self.address }
    }
}

/// llama.cpp and vLLM name their server. Ollama and LM Studio send a date and no name.
fn may_be_known_program(headers: &HeaderMap) -> bool {
    match headers.get(SERVER) {
        Some(name) => name == "llama.cpp" || name == "uvicorn",
        None => headers.contains_key(DATE),
    }
}
