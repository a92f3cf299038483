//! The flags of print mode, and the prompt and order that they stand for.

use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use agent_client_protocol_schema::v1::ContentBlock;
use anyhow::{Context, ensure};
use coddy_admin::usage;
use coddy_config::text::without_bom;
use coddy_store::{Order, Part};
use serde_json::Value;

use crate::acp::to_block;

const MAX_INPUT_BYTES: u64 = 8 << 20;

#[derive(Clone, clap::Args)]
#[group(id = "print")]
pub struct Options {
    /// Run one turn and print the answer; - reads the prompt from stdin
    #[arg(short, long, alias = "print", value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Take the prompt from a file
    #[arg(short = 'i', long, value_name = "FILE", conflicts_with = "prompt")]
    prompt_file: Option<PathBuf>,
    /// Go on with the latest session of this folder
    #[arg(short = 'c', long = "continue")]
    pub goes_on: bool,
    /// Do not attach what is piped in
    #[arg(long)]
    no_stdin: bool,
    /// Delete the session afterwards
    #[arg(long, conflicts_with = "goes_on")]
    pub(super) ephemeral: bool,
    /// Have this definition do the task itself
    #[arg(long, value_name = "NAME")]
    pub(super) agent: Option<String>,
    /// What stdout gets
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    output_format: Option<Format>,
    /// A JSON Schema that the answer must fit, or a file that holds one
    #[arg(long, value_name = "JSON|FILE")]
    json_schema: Option<String>,
    /// Stop after this many model requests, those of children included
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_turns: Option<u32>,
    /// Stop after this many tokens, in and out, those of children included
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_tokens: Option<u64>,
    /// Stop after this cost, that of children included
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    max_budget_usd: Option<f64>,
    /// Fail if a call was refused, a child did not succeed, or its work has not landed
    #[arg(long)]
    pub(super) strict: bool,
    /// Claude Code needs it beside stream-json, so scripts have it. It changes nothing here.
    #[arg(long, hide = true)]
    verbose: bool,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// The answer
    #[default]
    Text,
    /// One object, at the end
    Json,
    /// A line for each message, and then that object
    StreamJson,
}

impl Options {
    pub fn is_asked_for(&self) -> bool {
        self.prompt.is_some() || self.prompt_file.is_some()
    }

    /// A flag that was given and means nothing without a prompt.
    pub fn flag_that_needs_prompt(&self) -> Option<&'static str> {
        let flags = [
            ("--ephemeral", self.ephemeral),
            ("--no-stdin", self.no_stdin),
            ("--agent", self.agent.is_some()),
            ("--output-format", self.output_format.is_some()),
            ("--json-schema", self.json_schema.is_some()),
            ("--max-turns", self.max_turns.is_some()),
            ("--max-tokens", self.max_tokens.is_some()),
            ("--max-budget-usd", self.max_budget_usd.is_some()),
            ("--strict", self.strict),
            ("--verbose", self.verbose),
        ];
        flags.into_iter().find_map(|(flag, is_given)| is_given.then_some(flag))
    }

    pub(super) fn format(&self) -> Format {
        self.output_format.unwrap_or_default()
    }

    /// Whether the model's words go to stdout as they come.
    pub(super) fn prints_words(&self) -> bool {
        self.format() == Format::Text && self.json_schema.is_none()
    }

    /// `model` is the one that a flag names.
    pub(super) fn order(&self, model: Option<String>) -> anyhow::Result<Order> {
        let schema = self.json_schema.as_deref().map(schema).transpose();
        Ok(Order {
            agent: self.agent.clone(),
            model,
            output_schema: schema.map_err(|why| usage(&format!("--json-schema: {why:#}")))?,
            max_turns: self.max_turns,
            max_tokens: self.max_tokens,
            max_budget_usd: self.max_budget_usd,
        })
    }

    /// It blocks on stdin.
    pub(super) fn blocks(&self) -> anyhow::Result<Vec<ContentBlock>> {
        let prompt = match (&self.prompt_file, self.prompt.as_deref().unwrap_or_default()) {
            (Some(path), _) => read_file(path)?,
            (None, "-") => {
                return Ok(vec![read_text(io::stdin()).context("cannot read stdin")?.into()]);
            }
            (None, text) => text.to_owned(),
        };
        let mut blocks = vec![prompt.into()];
        if !self.no_stdin && !io::stdin().is_terminal() {
            let piped =
                read_text(io::stdin()).context("cannot attach stdin (--no-stdin leaves it out)")?;
            if !piped.trim().is_empty() {
                blocks.push(to_block(&Part::Attachment { uri: "stdin:".into(), text: piped }));
            }
        }
        Ok(blocks)
    }
}

fn read_text(source: impl Read) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    source.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= MAX_INPUT_BYTES,
        "it is over 8 MiB; name the file in the prompt instead"
    );
    Ok(without_bom(&String::from_utf8_lossy(&bytes)).to_owned())
}

fn read_file(path: &Path) -> anyhow::Result<String> {
    let file = std::fs::File::open(path).map_err(anyhow::Error::from);
    file.and_then(read_text).with_context(|| format!("cannot read {}", path.display()))
}

fn schema(given: &str) -> anyhow::Result<Value> {
    let is_inline = given.trim_start().starts_with('{');
    let text = if is_inline { given.to_owned() } else { read_file(Path::new(given))? };
    let schema: Value = serde_json::from_str(&text).context("it is not JSON")?;
    ensure!(schema.is_object(), r#"a schema is an object, such as {{"type": "string"}}"#);
    Ok(schema)
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim_start_matches('$').parse::<f64>().ok();
    amount.filter(|it| it.is_finite() && *it > 0.0).ok_or("give an amount above 0, such as 2.50")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endless_input_is_refused() {
        let refusal = read_text(io::repeat(b'x')).unwrap_err().to_string();
        assert_eq!(refusal, "it is over 8 MiB; name the file in the prompt instead");
    }
}
