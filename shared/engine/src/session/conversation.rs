//! The model's view of a session: one more reader of the feed, which encodes each message once.

use std::ops::Range;
use std::sync::Arc;

use coddy_config::{ModelConfig, ProviderConfig};
use coddy_model::{Model, ModelRequest};
use coddy_store::{
    Compacted, Cursor, Event, History, LeftOut, Message, Part, Stop, StoreError, ToolSpec,
};

use super::omissions::Omissions;
use super::{Feed, Numbered};

#[derive(Default)]
pub(crate) struct Conversation {
    cursor: Cursor,
    /// Where the part ends that a fork has from its parent, once that has been read.
    base: Cursor,
    /// The place before the text that is being streamed.
    before_reply: Cursor,
    history: History,
    pub omissions: Omissions,
    request: Option<Request>,
}

/// Everything in a request but its messages. While it stays the same, requests only grow.
#[derive(Clone, PartialEq)]
pub(crate) struct Framing {
    pub model: ModelConfig,
    pub provider: ProviderConfig,
    pub reasoning: Option<String>,
    pub system: String,
    pub tools: Vec<Arc<ToolSpec>>,
}

/// What a fork starts from.
#[derive(Clone, Default)]
pub(crate) struct ForkPoint {
    /// The places of the messages of its parent's latest request.
    pub span: Range<Cursor>,
    /// The parent's words in reply to that request. The reply itself would bring its calls, and
    /// so the prompt of every sibling.
    pub said: String,
}

struct Request {
    model: Model,
    framing: Arc<Framing>,
    version: Option<u32>,
    encoded: ModelRequest,
    reader: Reader,
    /// What the system prompt and the tools take.
    opening_tokens: u64,
    /// By our own count, and by the provider's last one plus what has come since.
    estimated_tokens: u64,
    reported_tokens: u64,
}

/// Folds a stretch of the log into messages.
#[derive(Default)]
struct Reader {
    cursor: Cursor,
    fold: History,
    /// Where the last message ended.
    boundary: Cursor,
    /// The model that is to get the messages.
    model: String,
}

/// A message of the request, and where in the log it starts.
pub(crate) struct Placed {
    pub start: Cursor,
    pub message: Message,
}

impl Conversation {
    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn cursor(&self) -> Cursor {
        self.cursor
    }

    /// The [place](Feed::inherited) that it has read to.
    pub fn place(&self) -> Cursor {
        self.base + self.cursor
    }

    /// For a reply that has been streamed and not yet closed.
    pub fn fork_point(&mut self, feed: &Feed) -> Result<ForkPoint, StoreError> {
        self.catch_up(feed)?;
        // What a summary has replaced is left out, so that a fork of a long chat reads little.
        let holds_for_good = |left_out: &LeftOut| left_out.messages.end == Cursor::MAX;
        let needs_all = self.omissions.left_out.iter().any(holds_for_good);
        let start = self.compaction().filter(|_| !needs_all).map_or(0, |it| it.keep_from);
        let said = self.history.streamed_text().trim().to_owned();
        Ok(ForkPoint { span: start..self.before_reply, said })
    }

    pub fn compaction(&self) -> Option<&Compacted> {
        self.omissions.compaction().map(|(compacted, _)| compacted)
    }

    /// Keeps the request that has been built so far, unless what frames it has changed.
    pub fn frame(&mut self, model: &Model, framing: Arc<Framing>) {
        if self.request.as_ref().is_none_or(|request| request.framing != framing) {
            self.request = Some(Request::new(model.clone(), framing));
        }
    }

    /// The request for the history so far, and its size in tokens. There is none before `frame`.
    pub fn next_request(&mut self, feed: &Feed) -> Result<(&ModelRequest, u64), Stop> {
        self.catch_up(feed)?;
        let place = self.place();
        let request = self.request.as_mut().ok_or_else(unframed)?;
        if request.version != Some(self.omissions.version) {
            request.restart(&self.omissions);
        }
        request.extend(feed, &self.omissions, place)?;
        Ok((&request.encoded, request.estimated_tokens.max(request.reported_tokens)))
    }

    /// What the request would be if `events` were recorded.
    pub fn request_after(&self, events: &[Event], feed: &Feed) -> Result<ModelRequest, Stop> {
        let Request { model, framing, .. } = self.request.as_ref().ok_or_else(unframed)?;
        let mut omissions = self.omissions.clone();
        events.iter().for_each(|event| omissions.apply(event, self.place()));
        let mut request = Request::new(model.clone(), framing.clone());
        request.restart(&omissions);
        request.extend(feed, &omissions, self.place())?;
        Ok(request.encoded)
    }

    pub fn framing(&self) -> Result<&Framing, Stop> {
        Ok(&self.request.as_ref().ok_or_else(unframed)?.framing)
    }

    /// What the latest request took before its first message.
    pub fn opening_tokens(&self) -> u64 {
        self.request.as_ref().map_or(0, |request| request.opening_tokens)
    }

    /// The messages that follow the summary, read again from the log.
    pub fn messages(&self, feed: &Feed) -> Result<Vec<Placed>, StoreError> {
        let model = self.request.as_ref().map_or("", |request| &request.framing.model.model);
        let (mut reader, mut messages) = (Reader::new(&self.omissions, model), Vec::new());
        feed.for_each(reader.cursor..self.place(), &mut |event, end| {
            reader.take((event, end), &self.omissions, |placed| messages.push(placed));
        })?;
        Ok(messages)
    }

    pub fn catch_up(&mut self, feed: &Feed) -> Result<(), StoreError> {
        if self.base < feed.inherited().end {
            self.inherit(feed)?;
        }
        self.follow(|from| feed.read(from))
    }

    fn inherit(&mut self, feed: &Feed) -> Result<(), StoreError> {
        let (span, mut parents) = (feed.inherited(), History::default());
        let mut start = span.start;
        feed.for_each(span.clone(), &mut |event, end| {
            parents.apply(event, drop);
            self.omissions.apply(event, std::mem::replace(&mut start, end));
        })?;
        self.history.inherit(parents);
        self.base = span.end;
        Ok(())
    }

    pub fn read_stored(&mut self, feed: &Feed) -> Result<(), StoreError> {
        self.follow(|from| feed.read_stored(from))
    }

    fn follow(
        &mut self,
        read: impl Fn(Cursor) -> Result<Vec<Numbered>, StoreError>,
    ) -> Result<(), StoreError> {
        loop {
            let events = read(self.cursor)?;
            if events.is_empty() {
                return Ok(());
            }
            for Numbered { event, cursor } in events {
                self.history.apply(&event, drop);
                self.omissions.apply(&event, self.place());
                self.cursor = cursor;
                if !self.history.is_mid_reply() {
                    self.before_reply = self.place();
                }
            }
        }
    }
}

fn unframed() -> Stop {
    Stop::Failed("the turn has no model".into())
}

impl Reader {
    fn new(omissions: &Omissions, model: &str) -> Self {
        let cursor = omissions.compaction().map_or(0, |(compacted, _)| compacted.keep_from);
        Self { cursor, boundary: cursor, fold: History::default(), model: model.to_owned() }
    }

    fn take(
        &mut self,
        (event, end): (&Event, Cursor),
        omissions: &Omissions,
        mut emit: impl FnMut(Placed),
    ) {
        let start = std::mem::replace(&mut self.cursor, end);
        if omissions.is_rewound(start) {
            return;
        }
        let (is_refused, boundary) = (omissions.refused.contains(&start), &mut self.boundary);
        self.fold.apply(event, |mut message| {
            let after_last = std::mem::replace(boundary, end);
            let start = if matches!(message, Message::User(_)) { start } else { after_last };
            if !is_refused || matches!(message, Message::Results(_)) {
                omissions.fit(&mut message, start, &self.model);
                emit(Placed { start, message });
            }
        });
    }
}

impl Request {
    /// It holds nothing until its first `restart`.
    fn new(model: Model, framing: Arc<Framing>) -> Self {
        Self {
            encoded: model.open_request("", &[], None),
            model,
            framing,
            version: None,
            reader: Reader::default(),
            opening_tokens: 0,
            estimated_tokens: 0,
            reported_tokens: 0,
        }
    }

    fn restart(&mut self, omissions: &Omissions) {
        let Framing { system, tools, reasoning, .. } = &*self.framing;
        let tools: Vec<_> = tools.iter().map(|spec| ToolSpec::clone(spec)).collect();
        self.encoded = self.model.open_request(system, &tools, reasoning.as_deref());
        self.opening_tokens = coddy_store::tokens_in(self.encoded.bytes());
        if let Some((compacted, _)) = omissions.compaction() {
            self.encoded.push(&Message::User(vec![Part::Text(compacted.briefing.clone())]));
        }
        (self.estimated_tokens, self.reported_tokens) =
            (coddy_store::tokens_in(self.encoded.bytes()), 0);
        self.reader = Reader::new(omissions, &self.framing.model.model);
        self.version = Some(omissions.version);
    }

    fn extend(
        &mut self,
        feed: &Feed,
        omissions: &Omissions,
        until: Cursor,
    ) -> Result<(), StoreError> {
        // A count from before the compaction is of a request that no longer exists.
        let counts_from = omissions.compaction().map_or(0, |(_, at)| at);
        feed.for_each(self.reader.cursor..until, &mut |event, end| {
            let is_sent = !omissions.is_rewound(self.reader.cursor);
            self.reader.take((event, end), omissions, |Placed { message, .. }| {
                self.encoded.push(&message);
                self.estimated_tokens += message.tokens();
                self.reported_tokens += message.tokens();
            });
            match event {
                Event::Replied(replied) if is_sent && end > counts_from => {
                    self.reported_tokens = replied.usage.total_tokens();
                }
                Event::Input(input) if is_sent && input.is_shared => self.encoded.mark_shared(),
                _ => {}
            }
        })
    }
}
