//! A model server on loopback that plays scripts and records what it was asked.

mod events;
pub mod request;
pub mod script;

use std::collections::{HashMap, HashSet};
use std::io;
use std::time::Duration;

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::tcp::WriteHalf;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::matching::fits;
use events::Events;
use request::Request;
use script::{Beat, Reply};

const KEEP_ALIVE_EVERY: Duration = Duration::from_millis(20);

pub struct ModelServer {
    pub url: String,
    pub state: watch::Sender<State>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Default)]
pub struct State {
    /// Replies by cue, which is a phrase of the prompt that they answer.
    pub scripts: Vec<(String, Vec<Reply>)>,
    pub requests: Vec<Request>,
    pub released: HashSet<String>,
    /// Replies that have neither ended nor lost their client.
    pub open: usize,
    pub most_open: usize,
    /// Requests that a real provider would have refused, or that no script expects.
    pub faults: Vec<String>,
    pub aversions: Vec<Aversion>,
    /// How many requests met one of the aversions.
    pub refused: usize,
    /// How far each prompt has got. Children race, so each one keeps its own place in a script.
    played: HashMap<String, usize>,
    gathered: usize,
    calls: usize,
}

/// A refusal that the scenario asks for. It is no fault, and the script does not move on.
pub struct Aversion {
    pub minds: Minds,
    pub code: u16,
    pub message: String,
}

pub enum Minds {
    Text(String),
    MoreBytesThan(usize),
}

impl Aversion {
    fn refusal(&self, request: &Request) -> Option<Reply> {
        let is_met = match &self.minds {
            Minds::Text(pattern) => fits(&request.raw, &format!("*{pattern}*")),
            Minds::MoreBytesThan(limit) => request.raw.len() > *limit,
        };
        let (code, message) = (self.code, self.message.clone());
        is_met.then(|| vec![Beat::Status { code, headers: Vec::new(), message }])
    }
}

impl ModelServer {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = watch::Sender::new(State::default());
        let shared = state.clone();
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                connections.spawn(serve(stream, shared.clone()));
            }
        });
        Self { url, state, _task: AbortOnDropHandle::new(task) }
    }

    /// Where several cues fit a prompt, the script given last wins.
    pub fn script(&self, cue: &str, text: &str) {
        let replies = script::parse(text);
        self.state.send_modify(|state| state.scripts.insert(0, (cue.to_owned(), replies)));
    }
}

impl State {
    fn receive(&mut self, request: Request) -> Reply {
        let refusal = self.aversions.iter().find_map(|aversion| aversion.refusal(&request));
        self.refused += usize::from(refusal.is_some());
        let reply = match (request.defect(), refusal) {
            (Some(defect), _) => Err(defect),
            (None, Some(refusal)) => Ok(refusal),
            (None, None) => self.next_reply(&request),
        };
        self.requests.push(request);
        self.open += 1;
        self.most_open = self.most_open.max(self.open);
        reply.unwrap_or_else(|message| {
            self.faults.push(format!("the model server refused a request: {message}"));
            vec![Beat::Status { code: 400, headers: Vec::new(), message }]
        })
    }

    /// The newest prompt that has a script decides. Past its end, a script says "Done."
    fn next_reply(&mut self, request: &Request) -> Result<Reply, String> {
        let prompts = request.user_texts();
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
        let mut reply = replies.get(*played).cloned().unwrap_or(vec![Beat::Say("Done.".into())]);
        *played += 1;
        for beat in &mut reply {
            if let Beat::Call { id: id @ None, .. } = beat {
                self.calls += 1;
                *id = Some(format!("call_{}", self.calls));
            }
        }
        Ok(reply)
    }
}

async fn serve(mut stream: TcpStream, state: watch::Sender<State>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (reader, mut writer) = stream.split();
    let mut reader = BufReader::new(reader);
    let Some(request) = Request::read(&mut reader).await else {
        return refuse(&mut writer, 404, &[], "no such route").await;
    };
    let (api, mut reply) = (request.api, Vec::new());
    state.send_modify(|state| reply = state.receive(request));
    let usage = reply.iter().find_map(|beat| match beat {
        Beat::Usage(usage) => Some(*usage),
        _ => None,
    });
    let played = tokio::select! {
        played = play(&mut writer, &reply, Events::new(api, usage), &state) => played,
        _client_left = reader.read_u8() => Ok(()),
    };
    state.send_modify(|state| state.open -= 1);
    played
}

async fn play(
    writer: &mut WriteHalf<'_>,
    reply: &[Beat],
    mut events: Events,
    state: &watch::Sender<State>,
) -> io::Result<()> {
    if let [Beat::Status { code, headers, message }] = reply {
        return refuse(writer, *code, headers, message).await;
    }
    let head = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: \
                chunked\r\nConnection: close\r\n\r\n";
    writer.write_all(head.as_bytes()).await?;
    send(writer, &events.start()).await?;
    let mut reason = None;
    for beat in reply {
        match beat {
            Beat::Say(text) => send(writer, &events.text(text)).await?,
            Beat::Think(text) => send(writer, &events.thought(text)).await?,
            Beat::Call { id, tool, arguments } => {
                send(writer, &events.call(id.as_ref().unwrap(), tool, arguments)).await?;
            }
            Beat::HangUp => return send(writer, "").await,
            Beat::Reset => return writer.as_ref().set_zero_linger(),
            Beat::Stall => std::future::pending().await,
            Beat::KeepAlive => {
                let mut ticks = tokio::time::interval(KEEP_ALIVE_EVERY);
                loop {
                    ticks.tick().await;
                    send(writer, &events.keep_alive()).await?;
                }
            }
            Beat::WaitFor(name) => hold(state, |state| state.released.contains(name)).await,
            Beat::Gather(count) => {
                state.send_modify(|state| state.gathered += 1);
                hold(state, |state| state.gathered >= *count).await;
            }
            Beat::Finish(word) => reason = Some(word.as_str()),
            Beat::Usage(_) | Beat::RunOutOfTokens | Beat::Nothing | Beat::Status { .. } => {}
        }
    }
    let out_of_tokens = reply.iter().any(|beat| matches!(beat, Beat::RunOutOfTokens));
    send(writer, &events.end(out_of_tokens, reason)).await?;
    send(writer, "").await
}

async fn hold(state: &watch::Sender<State>, until: impl FnMut(&State) -> bool) {
    state.subscribe().wait_for(until).await.ok();
}

/// One chunk of the body. The empty one ends it.
async fn send(writer: &mut WriteHalf<'_>, chunk: &str) -> io::Result<()> {
    writer.write_all(format!("{:x}\r\n{chunk}\r\n", chunk.len()).as_bytes()).await
}

async fn refuse(
    writer: &mut WriteHalf<'_>,
    code: u16,
    headers: &[String],
    message: &str,
) -> io::Result<()> {
    let body = if message.starts_with('{') {
        message.to_owned()
    } else {
        json!({"type": "error", "error": {"type": "error", "message": message}}).to_string()
    };
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    let response = format!(
        "HTTP/1.1 {code} Scripted\r\nContent-Type: application/json\r\nContent-Length: \
         {}\r\nConnection: close\r\n{headers}\r\n{body}",
        body.len()
    );
    writer.write_all(response.as_bytes()).await
}
