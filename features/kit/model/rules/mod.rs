//! Why a real server would answer 400. The rules come from each vendor's docs, SDK and reported
//! errors, and never from what coddy sends. Keys and types are left to `features/sdk_types`.

/// Refuses the request with a message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}

mod anthropic;
mod compatible;
mod images;
mod openai;
mod shared;
mod thinking;

use super::request::{Api, Request};
use super::script::{Beat, Reply};
use super::vendor::Vendor;

pub use openai::phase;

type Verdict = Result<(), String>;

/// Holds what the server has said, to tell whether it comes back as it was.
#[derive(Default)]
pub struct Rules {
    thoughts: Vec<thinking::Thought>,
    phased: Vec<openai::PhasedText>,
}

impl Rules {
    pub fn judge(&self, request: &Request) -> Verdict {
        shared::judge(request)?;
        match (request.api, request.vendor) {
            (Api::Messages, _) => {
                anthropic::judge(request)?;
                thinking::judge(request, &self.thoughts)
            }
            (Api::Responses, _) => openai::judge_responses(request, &self.phased),
            (Api::Chat, Vendor::OpenAi) => openai::judge_chat(request),
            (Api::Chat, Vendor::OpenRouter) => compatible::judge_openrouter(request),
            (Api::Chat, Vendor::Gemini) => compatible::judge_gemini(request),
            (Api::Chat, Vendor::DeepSeek) => compatible::judge_deepseek(request),
            (Api::Chat, Vendor::Mistral) => compatible::judge_mistral(request),
            (Api::Chat, Vendor::Anthropic | Vendor::Other) => Ok(()),
        }
    }

    pub fn remember(&mut self, request: &Request, reply: &Reply) {
        let thinks = reply.iter().any(|beat| matches!(beat, Beat::Think(_)));
        match request.api {
            Api::Messages if thinks => self.thoughts.extend(thinking::thoughts_in(reply, request)),
            Api::Responses => self.phased.extend(openai::phased_texts_in(reply, request)),
            _ => {}
        }
    }
}
