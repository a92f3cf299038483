//! Takes down what a running script asks for, within the limits.

use std::collections::{HashMap, HashSet};

use coddy_config::text::clip;
use serde_json::Value;

use crate::error::{Place, Thrown};
use crate::limits::{
    MAX_LINE_CHARS, MAX_LOG_LINES, MAX_PENDING_BYTES, MAX_PENDING_STEPS, check_size, mebibytes,
};
use crate::source::Source;
use crate::step::{self, Arguments, Schemas};
use crate::{Request, ScriptError, StepId};

#[derive(Default)]
pub(crate) struct Host {
    /// The run's script, then those that it has loaded.
    pub sources: Vec<Source>,
    pub requests: Vec<Request>,
    /// The size of each step that has not settled.
    pending: HashMap<StepId, usize>,
    pending_bytes: usize,
    steps: StepId,
    lines: usize,
    phases: usize,
    schemas: Schemas,
    ignored_options: HashSet<String>,
}

impl Host {
    /// Asks for what `function` was called for. `json` has its arguments by name.
    pub fn step(
        &mut self,
        function: &str,
        json: &str,
        schema: Option<String>,
        place: Option<Place>,
    ) -> Result<StepId, String> {
        let Value::Object(values) = step::parse(&format!("the call of {function}()"), json)? else {
            return Err(format!("{function}() takes its options as a plain object"));
        };
        let mut size = json.len();
        let mut shared = None;
        if let Some(json) = schema {
            check_size("the schema", &json)?;
            let length = json.len();
            let (schema, is_new) = self.schemas.share(json)?;
            if is_new {
                size += length;
            }
            shared = Some(schema);
        }
        if self.pending.len() >= MAX_PENDING_STEPS || self.pending_bytes + size > MAX_PENDING_BYTES
        {
            return Err(format!(
                "the steps that wait are at their limit of {MAX_PENDING_STEPS} or {}. Work \
                 through the list in parts",
                mebibytes(MAX_PENDING_BYTES)
            ));
        }
        let mut arguments = Arguments { function, values };
        let caller = arguments.values.shift_remove("caller").and_then(|it| it.as_u64());
        let step = arguments.take_step(shared)?;
        for key in arguments.values.keys() {
            let notice = format!("{function}() has no option {}; it is ignored", step::title(key));
            if self.lines < MAX_LOG_LINES && self.ignored_options.insert(notice.clone()) {
                self.log(&self.locate(Thrown { place, ..Thrown::plain(notice) }).to_string());
            }
        }
        self.steps += 1;
        self.pending.insert(self.steps, size);
        self.pending_bytes += size;
        let line = place.map(|place| place.line);
        self.requests.push(Request::Step {
            id: self.steps,
            line,
            caller: caller.unwrap_or(0),
            step,
        });
        Ok(self.steps)
    }

    /// Whether step `id` was pending until now.
    pub fn settle(&mut self, id: StepId) -> bool {
        self.pending.remove(&id).inspect(|size| self.pending_bytes -= size).is_some()
    }

    pub fn pending(&self) -> usize {
        self.pending.len()
    }

    pub fn phase(&mut self, title: &str) {
        self.phases += 1;
        if self.phases <= MAX_LOG_LINES {
            self.requests.push(Request::Phase(step::title(title)));
        }
    }

    pub fn log(&mut self, text: &str) {
        self.log_as(Request::Log, text);
    }

    fn log_as(&mut self, kind: fn(String) -> Request, text: &str) {
        self.lines += 1;
        if self.lines <= MAX_LOG_LINES {
            self.requests.push(kind(clip(text, MAX_LINE_CHARS).into_owned()));
        } else if self.lines == MAX_LOG_LINES + 1 {
            let notice =
                format!("The log is at its limit of {MAX_LOG_LINES} lines. The rest is left out.");
            self.requests.push(Request::Log(notice));
        }
    }

    pub fn log_error(&mut self, thrown: Thrown, outcome: &str) {
        let error = self.locate(thrown);
        self.log_as(Request::Error, &format!("{error}{outcome}"));
    }

    pub fn locate(&self, thrown: Thrown) -> ScriptError {
        let message = clip(&thrown.message, MAX_LINE_CHARS);
        let placed =
            thrown.place.and_then(|place| Some((self.sources.get(place.script)?, place.line)));
        let guessed = || {
            let mut sources = self.sources.iter().filter(|_| !thrown.is_error);
            sources.find_map(|source| Some((source, source.line_that_throws(&message)?)))
        };
        match placed.or_else(guessed) {
            Some((source, line)) => ScriptError::new(&source.name, Some(line), message),
            None => {
                let name = self.sources.first().map_or("", |source| &source.name);
                ScriptError::new(name, None, message)
            }
        }
    }
}
