//! A model server on loopback that plays scripts and records what it was asked.

pub mod cache;
mod events;
mod playback;
pub mod prefix;
mod recording;
pub mod request;
mod rules;
pub mod script;
pub mod tunnel;
mod vendor;

use std::collections::{HashMap, HashSet};
use std::io;

use tokio::io::{AsyncReadExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::watch;

use super::loopback;
use cache::Cache;
use events::Events;
use request::Request;
use rules::Rules;
use script::{Beat, Reply};
use vendor::Vendor;

/// The header of a request that a scenario sent, and not coddy.
pub const HANDWRITTEN: &str = "x-handwritten";

pub struct ModelServer {
    pub url: String,
    pub state: watch::Sender<State>,
    _task: loopback::Task,
}

#[derive(Default)]
pub struct State {
    /// Replies by cue, which is a phrase of the prompt that they answer.
    pub scripts: Vec<(String, Vec<Reply>)>,
    /// Answers by the request alone, before any script is looked for.
    pub improviser: Option<fn(&Request) -> Option<Reply>>,
    pub requests: Vec<Request>,
    pub released: HashSet<String>,
    /// Replies that have neither ended nor lost their client.
    pub open: usize,
    pub most_open: usize,
    /// Requests that a real provider would have refused, or that no script expects.
    pub faults: Vec<String>,
    pub refusal_rules: Vec<RefusalRule>,
    /// How many requests met one of the refusal rules.
    pub refused: usize,
    /// With one, the server counts tokens where a script gives no count.
    pub cache: Option<Cache>,
    /// How many replies have got to a `stall`.
    pub stalls: usize,
    rules: Rules,
    /// How far each prompt has got. Children race, so each one keeps its own place in a script.
    played: HashMap<String, usize>,
    gathered: usize,
    calls: usize,
    replies: usize,
}

/// A refusal that the scenario asks for. It is no fault, and the script does not move on.
pub struct RefusalRule {
    /// Judges the body as it was sent.
    pub is_met: Box<dyn Fn(&str) -> bool + Send + Sync>,
    pub refusal: Beat,
}

impl Default for ModelServer {
    /// It listens at once.
    fn default() -> Self {
        let state = watch::Sender::new(State::default());
        let shared = state.clone();
        let (url, _task) = loopback::accept(move |stream| serve(stream, shared.clone()));
        Self { url, state, _task }
    }
}

impl ModelServer {
    /// Where several cues fit a prompt, the script given last wins.
    pub fn script(&self, cue: &str, text: &str) {
        let replies = script::parse(text);
        self.state.send_modify(|state| state.scripts.insert(0, (cue.to_owned(), replies)));
    }
}

impl State {
    pub fn of_children(&self) -> impl Iterator<Item = &Request> {
        self.requests.iter().filter(|request| request.is_from_a_child())
    }

    pub fn forget_the_past(&mut self) {
        self.requests.clear();
        self.scripts.clear();
        self.rules = Rules::default();
    }

    fn receive(&mut self, mut request: Request) -> (Reply, Box<dyn Events>) {
        let reply = self.answer(&request).unwrap_or_else(|broken| {
            let body = request.vendor.refusal(&broken).to_string();
            self.faults
                .push(format!("the server of {} refused a request: {broken}", request.model()));
            vec![Beat::Status { code: 400, headers: Vec::new(), message: body }]
        });
        let scripted = reply.iter().find_map(|beat| match beat {
            Beat::Usage(usage) => Some(*usage),
            _ => None,
        });
        let is_error = matches!(reply[..], [Beat::Status { .. } | Beat::Trouble(_)]);
        let counted = self.cache.as_mut().filter(|_| !is_error).map(|cache| cache.count(&request));
        request.usage = scripted.or(counted).unwrap_or_default();
        self.rules.remember(&request, &reply);
        self.replies += 1;
        let events = events::answering(&request, &reply, self.replies);
        self.requests.push(request);
        self.open += 1;
        self.most_open = self.most_open.max(self.open);
        (reply, events)
    }

    fn answer(&mut self, request: &Request) -> Result<Reply, String> {
        self.rules.judge(request)?;
        let Some(rule) = self.refusal_rules.iter().find(|rule| (rule.is_met)(&request.raw)) else {
            return self.next_reply(request);
        };
        self.refused += 1;
        Ok(vec![rule.refusal.clone()])
    }

    fn next_reply(&mut self, request: &Request) -> Result<Reply, String> {
        let improvised = self.improviser.and_then(|improvise| improvise(request));
        let mut reply = improvised.map_or_else(|| self.scripted_reply(request), Ok)?;
        for beat in &mut reply {
            if let Beat::Call { id: id @ None, .. } = beat {
                self.calls += 1;
                *id = Some(match request.vendor {
                    Vendor::Mistral => format!("call{:05}", self.calls),
                    _ => format!("call_{}", self.calls),
                });
            }
        }
        Ok(reply)
    }

    /// The newest prompt that has a script decides. Past its end, a script says "Done."
    fn scripted_reply(&mut self, request: &Request) -> Result<Reply, String> {
        let mut prompts = request.user_texts();
        prompts.retain(|text| !text.starts_with("[From coddy, not from the user] Git:"));
        // What coddy asks after a refusal, to see whether the server takes anything at all.
        if prompts == ["Say OK."] && !self.scripts.iter().any(|(cue, _)| cue.contains("Say OK")) {
            return Ok(vec![Beat::Say("OK.".into())]);
        }
        let scripted = prompts.iter().rev().find_map(|prompt| {
            let opens =
                |cue: &str| cue.strip_prefix('^').is_some_and(|cue| prompt.starts_with(cue));
            let anchored = self.scripts.iter().find(|(cue, _)| opens(cue));
            let (_, replies) =
                anchored.or_else(|| self.scripts.iter().find(|(cue, _)| prompt.contains(cue)))?;
            Some((prompt, replies))
        });
        let (prompt, replies) = scripted.ok_or_else(|| format!("no script for {prompts:?}"))?;
        let played = self.played.entry(prompt.clone()).or_default();
        let reply = replies.get(*played).cloned().unwrap_or(vec![Beat::Say("Done.".into())]);
        *played += 1;
        Ok(reply)
    }
}

async fn serve(mut stream: TcpStream, state: watch::Sender<State>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    if tunnel::is_asked_for(&stream).await? {
        return tunnel::relay(stream).await;
    }
    let (reader, mut writer) = stream.split();
    let mut reader = BufReader::new(reader);
    let Some(request) = Request::read(&mut reader).await else {
        let body = Vendor::Other.error(404, "no such route").to_string();
        return playback::refuse(&mut writer, 404, &[], &body).await;
    };
    recording::record(&request);
    let (vendor, mut answer) = (request.vendor, None);
    state.send_modify(|state| answer = Some(state.receive(request)));
    let (reply, events) = answer.unwrap();
    let played = tokio::select! {
        played = playback::play(&mut writer, &reply, vendor, events, &state) => played,
        _client_left = reader.read_u8() => Ok(()),
    };
    state.send_modify(|state| state.open -= 1);
    played
}
