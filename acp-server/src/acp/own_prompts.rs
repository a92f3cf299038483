//! Tells a client's own prompts, which it has drawn itself, from those of other surfaces.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use coddy_config::Secrets;
use coddy_store::{Event, Input, Part, Queued, Sender};
use parking_lot::Mutex;

#[derive(Default)]
pub struct OwnPrompts {
    open: Mutex<Vec<Weak<OpenPrompt>>>,
    /// Those in the session's mail, which a stop can leave there until a later turn.
    queued: Mutex<Vec<Input>>,
}

/// Held until the prompt has had its response.
pub struct OpenPrompt {
    /// `None` if they may be recorded otherwise, as a command's are.
    words: Option<String>,
    is_recorded: AtomicBool,
}

impl OwnPrompts {
    pub fn open(&self, parts: &[Part]) -> Arc<OpenPrompt> {
        let words = parts.iter().find_map(Part::as_text).map(str::trim);
        let words = words.filter(|words| !words.starts_with('/')).map(str::to_owned);
        let prompt = Arc::new(OpenPrompt { words, is_recorded: AtomicBool::new(false) });
        let mut open = self.open.lock();
        open.retain(|other| other.strong_count() > 0);
        open.push(Arc::downgrade(&prompt));
        prompt
    }

    /// Sees each event once. True for this client's own prompt, and for any other kind of event
    /// while it has a prompt open.
    pub fn cover(&self, event: &Event, secrets: &Secrets) -> bool {
        match event {
            Event::Input(input) if input.from == Sender::User => {
                let mut queued = self.queued.lock();
                let place = queued.iter().position(|own| own == input);
                place.map(|place| queued.remove(place)).is_some() || self.claim(input, secrets)
            }
            Event::Queued(Queued { input, .. }) if input.from == Sender::User => {
                let is_own = self.claim(input, secrets);
                self.queued.lock().extend(is_own.then(|| input.clone()));
                is_own
            }
            _ => self.open.lock().iter().any(|prompt| prompt.strong_count() > 0),
        }
    }

    /// A prompt is recorded once, so the same words from elsewhere are another's.
    fn claim(&self, input: &Input, secrets: &Secrets) -> bool {
        let has = |words: &String| input.texts().any(|text| text.trim() == secrets.redact(words));
        let open = self.open.lock();
        let mut fitting = open.iter().filter_map(Weak::upgrade);
        fitting.any(|it| it.words.as_ref().is_none_or(has) && !it.is_recorded.swap(true, Relaxed))
    }
}
