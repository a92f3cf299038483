//! A simple model of each vendor's prompt cache, after their guides to prompt caching.

use std::collections::HashSet;

use serde_json::json;

use super::prefix::{extend, pieces};
use super::request::Request;
use super::script::Usage;
use super::vendor::Vendor;

/// No shorter prefix is kept.
pub const LEAST_TOKENS: u64 = 1_024;

#[derive(Default)]
pub struct Cache {
    prefixes: HashSet<u64>,
}

#[derive(PartialEq)]
enum Keeps {
    /// Claude, at Anthropic or through OpenRouter.
    AtBreakpoints,
    /// GPT-5.6 and later, and Claude with a `cache_control` for the whole request.
    AtBreakpointsAndTheEnd,
    /// For free.
    Everywhere,
}

impl Cache {
    pub fn count(&mut self, request: &Request) -> Usage {
        let (body, keeps) = (&request.body, keeps(request));
        let (mut digest, mut input) =
            (extend(0, &json!([body["model"], body["prompt_cache_key"]])), 0);
        let (mut known, mut cached, mut kept) = (0, 0, 0);
        let pieces = pieces(request);
        for (index, piece) in pieces.iter().enumerate() {
            digest = extend(digest, &piece.value);
            input += piece.tokens();
            if self.prefixes.contains(&digest) {
                known = input;
            }
            let is_kept = match keeps {
                Keeps::AtBreakpoints => piece.is_breakpoint,
                Keeps::AtBreakpointsAndTheEnd => piece.is_breakpoint || index + 1 == pieces.len(),
                Keeps::Everywhere => true,
            };
            if is_kept && input >= LEAST_TOKENS {
                self.prefixes.insert(digest);
                (cached, kept) = (known, input);
            }
        }
        let written = if keeps == Keeps::Everywhere { 0 } else { kept - cached };
        Usage { input, cached, written, ..Usage::default() }
    }
}

fn keeps(request: &Request) -> Keeps {
    let body = &request.body;
    let is_marked_by_hand = if request.model().contains("claude") {
        body["cache_control"].is_null()
    } else if request.vendor == Vendor::OpenAi && request.version() >= (5, 6) {
        body["prompt_cache_options"]["mode"] == "explicit"
    } else {
        return Keeps::Everywhere;
    };
    if is_marked_by_hand { Keeps::AtBreakpoints } else { Keeps::AtBreakpointsAndTheEnd }
}
