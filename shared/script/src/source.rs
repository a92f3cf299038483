//! A script's text: its `meta`, and the function that the rest is the body of.

use rquickjs::context::EvalOptions;
use rquickjs::{Ctx, Function};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ScriptError;
use crate::error::{FILE_PREFIX, NO_MODULES, Thrown};
use crate::limits::{MAX_SOURCE_BYTES, mebibytes};

const OPENING: &str = "export const meta = {name: '…', description: '…'}";
/// The globals that differ between a script and one that it runs.
const OWN_GLOBALS: &str = "{agent, land, diff, phase, args, workflow}";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meta {
    pub name: String,
    pub description: String,
    pub when_to_use: Option<String>,
    pub phases: Vec<Phase>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Phase {
    pub title: String,
    pub detail: Option<String>,
    pub model: Option<String>,
}

#[derive(PartialEq)]
pub(crate) struct Source {
    pub name: String,
    /// Without a BOM, and with `\n` between lines.
    text: String,
}

impl Source {
    pub fn new(name: &str, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        Self { name: name.to_owned(), text }
    }

    /// Evaluates `meta` and compiles the rest, as script `number` of the run. The function takes
    /// the script's own globals, and gives the async function that is the script.
    pub fn compile<'js>(
        &self,
        ctx: &Ctx<'js>,
        number: usize,
    ) -> Result<(Meta, Function<'js>), ScriptError> {
        if self.text.len() > MAX_SOURCE_BYTES {
            let limit = mebibytes(MAX_SOURCE_BYTES);
            let message = format!("the script is over the limit of {limit}. Pass data in args");
            return Err(ScriptError::new(&self.name, None, message));
        }
        let (literal, body) = self.split()?;
        let line = self.line_of(&self.text[self.text.len() - body.len() - literal.len()..]);
        // Errors name the lines of the file, so nothing that is added has a line break.
        let above = "\n".repeat(line as usize - 1);
        let evaluate = |code: String| {
            let mut options = EvalOptions::default();
            options.filename = Some(format!("{FILE_PREFIX}{number}"));
            ctx.eval_with_options::<rquickjs::Value, _>(code, options)
        };
        let failed = |error| self.compile_error(Thrown::caught(ctx, error));
        let json = evaluate(format!("{above}JSON.stringify({literal})"))
            .and_then(|json| json.get::<String>())
            .map_err(|error| {
                let error = failed(error);
                ScriptError { message: format!("{}. {PLAIN_META}", error.message), ..error }
            })?;
        let meta = read_meta(&json).map_err(|why| ScriptError::new(&self.name, Some(line), why))?;
        let code = format!(
            "{above}({OWN_GLOBALS}) => {{ const meta = {literal}; return async () => {{{body}\n}} }}"
        );
        Ok((meta, evaluate(code).and_then(|function| function.get()).map_err(failed)?))
    }

    /// The line that threw a value which is no `Error`, if the text leaves no doubt.
    pub fn line_that_throws(&self, message: &str) -> Option<u32> {
        let throws: Vec<(u32, &str)> = (1..)
            .zip(self.text.lines())
            .filter_map(|(number, line)| Some((number, line.split_once("throw ")?.1)))
            .filter(|(_, thrown)| !thrown.starts_with("new "))
            .collect();
        if let [(only, _)] = throws[..] {
            return Some(only);
        }
        let opens_message = |thrown: &str| {
            let words = thrown.split(['"', '\'', '`', '$']).nth(1).unwrap_or_default();
            !words.is_empty() && message.contains(words)
        };
        let mut likely = throws.iter().filter(|(_, thrown)| opens_message(thrown));
        likely.next().filter(|_| likely.next().is_none()).map(|(number, _)| *number)
    }

    /// The line that holds `words`, if only one does.
    pub fn only_line_with(&self, words: &str) -> Option<u32> {
        let mut found = (1..).zip(self.text.lines()).filter(|(_, line)| line.contains(words));
        found.next().filter(|_| found.next().is_none()).map(|(number, _)| number)
    }

    /// The literal of `meta`, and all that follows it.
    fn split(&self) -> Result<(&str, &str), ScriptError> {
        let fail =
            |at, message: String| ScriptError::new(&self.name, Some(self.line_of(at)), message);
        let mut rest = self.text.as_str();
        if rest.starts_with("#!") {
            rest = rest.trim_start_matches(|c| c != '\n');
        }
        for word in ["export", "const", "meta", "="] {
            let at = skip_comments(rest);
            if at.starts_with("import ") {
                return Err(fail(at, format!("import is not supported. {NO_MODULES}")));
            }
            rest = at
                .strip_prefix(word)
                .ok_or_else(|| fail(at, format!("a workflow must open with {OPENING}")))?;
        }
        let rest = skip_comments(rest);
        let length = literal_length(rest).map_err(|at| fail(at, PLAIN_META.to_owned()))?;
        Ok(rest.split_at(length))
    }

    /// The line on which `tail`, an end of the text, begins.
    fn line_of(&self, tail: &str) -> u32 {
        self.text[..self.text.len() - tail.len()].matches('\n').count() as u32 + 1
    }

    fn compile_error(&self, thrown: Thrown) -> ScriptError {
        let Some(line) = thrown.place.map(|place| place.line) else {
            return ScriptError::new(&self.name, None, thrown.message);
        };
        let Some(text) = self.text.lines().nth((line as usize).saturating_sub(1)) else {
            let message =
                "SyntaxError: the brackets or quotes do not match by the end of the script";
            return ScriptError::new(&self.name, Some(self.text.lines().count() as u32), message);
        };
        let remedy = match text.split_whitespace().next() {
            Some("import") => NO_MODULES,
            Some("export") => "Only meta is exported: the rest runs as it stands, and may return",
            _ if is_typescript(text) => "A script is plain JavaScript, without types",
            _ => return ScriptError::new(&self.name, Some(line), thrown.message),
        };
        ScriptError::new(&self.name, Some(line), format!("{}. {remedy}", thrown.message))
    }
}

const PLAIN_META: &str = "meta must be a plain object in braces, without variables or calls";

fn is_typescript(line: &str) -> bool {
    [": string", ": number", ": boolean", ": any", "interface ", " as const"]
        .iter()
        .any(|mark| line.contains(mark))
}

fn skip_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        if text.starts_with("//") {
            text = text.trim_start_matches(|c| c != '\n');
        } else if let Some(comment) = text.strip_prefix("/*") {
            text = comment.split_once("*/").map_or("", |(_, rest)| rest);
        } else {
            return text;
        }
    }
}

/// The length of the object literal that opens `text`, or the text from where it is none.
fn literal_length(text: &str) -> Result<usize, &str> {
    if !text.starts_with('{') {
        return Err(text);
    }
    let (mut rest, mut depth) = (text, 0);
    loop {
        let mut chars = skip_comments(rest).chars();
        match chars.next().ok_or(text)? {
            '{' => depth += 1,
            '}' => depth -= 1,
            '(' => return Err(chars.as_str()),
            quote @ ('"' | '\'' | '`') => loop {
                match chars.next().ok_or(rest)? {
                    '\\' => _ = chars.next(),
                    '\n' if quote != '`' => return Err(skip_comments(rest)),
                    c if c == quote => break,
                    _ => {}
                }
            },
            _ => {}
        }
        rest = chars.as_str();
        if depth == 0 {
            return Ok(text.len() - rest.len());
        }
    }
}

fn read_meta(json: &str) -> Result<Meta, String> {
    let meta: Value = serde_json::from_str(json).map_err(|error| format!("meta: {error}"))?;
    let text = |value: &Value| {
        value.as_str().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned)
    };
    let required =
        |key: &str| text(&meta[key]).ok_or_else(|| format!("meta needs a {key}, as in {OPENING}"));
    let phase = |phase: &Value| {
        let title = text(&phase["title"]).or_else(|| text(phase))?;
        Some(Phase { title, detail: text(&phase["detail"]), model: text(&phase["model"]) })
    };
    Ok(Meta {
        name: required("name")?,
        description: required("description")?,
        when_to_use: text(&meta["whenToUse"]),
        // Phases only head the progress view, so one without a title stops nothing.
        phases: meta["phases"].as_array().into_iter().flatten().filter_map(phase).collect(),
    })
}
