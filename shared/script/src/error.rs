//! What went wrong in a script, and where.

use std::fmt;

use rquickjs::{Coerced, Ctx, Value};

use crate::limits::{MAX_STACK_BYTES, mebibytes};

/// What stack traces call a script, before its number. `prelude.js` looks for it too.
pub(crate) const FILE_PREFIX: &str = "workflow#";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScriptError {
    pub script: String,
    pub line: Option<u32>,
    pub message: String,
}

impl ScriptError {
    pub(crate) fn new(script: &str, line: Option<u32>, message: impl Into<String>) -> Self {
        Self { script: script.to_owned(), line, message: message.into() }
    }
}

impl fmt::Display for ScriptError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { script, line, message } = self;
        match line {
            Some(line) => write!(f, "{script}:{line}: {message}"),
            None => write!(f, "{script}: {message}"),
        }
    }
}

impl std::error::Error for ScriptError {}

/// A line of one of a run's scripts. The first script is number 0.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub script: usize,
    pub line: u32,
}

impl Place {
    /// The innermost frame of `stack` that is the user's.
    pub fn within(stack: &str) -> Option<Self> {
        let (_, rest) = stack.split_once(FILE_PREFIX)?;
        let mut numbers = rest.split(|c: char| !c.is_ascii_digit());
        Some(Self { script: numbers.next()?.parse().ok()?, line: numbers.next()?.parse().ok()? })
    }
}

/// A value that JavaScript threw, in words.
pub(crate) struct Thrown {
    pub place: Option<Place>,
    pub message: String,
    /// Only an `Error` knows where it was thrown.
    pub is_error: bool,
}

impl Thrown {
    pub fn plain(message: impl Into<String>) -> Self {
        Self { place: None, message: message.into(), is_error: true }
    }

    pub fn caught(ctx: &Ctx<'_>, error: rquickjs::Error) -> Self {
        if error.is_exception() { Self::of(&ctx.catch()) } else { Self::plain(error.to_string()) }
    }

    pub fn of(value: &Value<'_>) -> Self {
        let Some(error) = value.as_exception() else {
            return Self { place: None, message: text_of(value), is_error: false };
        };
        let field = |name| error.get(name).map(|field| text_of(&field)).unwrap_or_default();
        let message = match (field("name").as_str(), field("message")) {
            ("Error", message) if !message.is_empty() => message,
            (name, message) => format!("{name}: {message}"),
        };
        let place = Place::within(&field("stack"));
        Self { place, message: with_remedy(message), is_error: true }
    }
}

/// A string as it is, and anything else as JSON if it has that form.
fn text_of(value: &Value<'_>) -> String {
    let ctx = value.ctx();
    let json = ctx.json_stringify(value.clone()).ok().flatten();
    let json = json.and_then(|json| json.to_string().ok());
    let plain = || value.get::<Coerced<String>>().ok().map(|text| text.0);
    let text = if value.is_object() { json.or_else(plain) } else { plain().or(json) };
    if ctx.has_exception() {
        ctx.catch();
    }
    text.unwrap_or_else(|| "a value that cannot be shown".to_owned())
}

fn with_remedy(message: String) -> String {
    let missing = message.strip_prefix("ReferenceError: ");
    let remedy = match missing.and_then(|rest| rest.strip_suffix(" is not defined")) {
        Some("setTimeout" | "setInterval" | "setImmediate" | "performance") => {
            "A script has no timers and no clock: await a step".to_owned()
        }
        Some("require" | "process" | "fetch" | "fs" | "Buffer" | "Deno" | "Bun") => {
            NO_MODULES.to_owned()
        }
        _ if message.contains("could not load module") => NO_MODULES.to_owned(),
        _ if message.contains("Maximum call stack size") => format!(
            "A script's stack is limited to {}: use a loop, or end the recursion",
            mebibytes(MAX_STACK_BYTES)
        ),
        _ => return message,
    };
    format!("{message}. {remedy}")
}

pub(crate) const NO_MODULES: &str =
    "A script has no modules, files or network: use agent(), sh() or glob()";
