//! One call of a file tool: parsed and judged first, run later.

use std::path::{Path, PathBuf};

use coddy_catalog::Tool;
use coddy_config::text::printable;
use coddy_store::{Card, Diff, Location, Outcome};
use serde::Deserialize;

use crate::arguments::invalid;
use crate::files::{Change, Read};
use crate::search::{Glob, Grep, Tree};
use crate::target::Target;
use crate::{Access, Context, parse_arguments};

#[derive(Debug)]
pub struct FileAction {
    target: Target,
    work: Work,
    card: Card,
}

#[derive(Debug)]
enum Work {
    Read(Read),
    Glob(Glob),
    Grep(Grep),
    Tree(Tree),
    Change(Change),
}

/// The argument that all file tools share, beside their own.
#[derive(Deserialize)]
struct Place {
    path: Option<String>,
}

impl FileAction {
    /// Parses and judges. It touches no content, so nothing leaks before the user is asked.
    pub fn prepare(tool: Tool, arguments: &str, context: &Context) -> Result<Self, String> {
        Self::parse(tool, arguments, context).map_err(|problem| redacted(problem, context))
    }

    fn parse(tool: Tool, arguments: &str, context: &Context) -> Result<Self, String> {
        let name = tool.name();
        let Place { path } = parse_arguments(name, arguments)?;
        let path = path.filter(|path| !path.is_empty());
        if path.is_none() && matches!(tool, Tool::Read | Tool::Write | Tool::Edit) {
            return Err(invalid(name, "missing field `path`"));
        }
        let mut path = PathBuf::from(path.unwrap_or_default());
        let work = match tool {
            Tool::Read => Work::Read(parse_arguments(name, arguments)?),
            Tool::Glob => Work::Glob(parse_arguments::<Glob>(name, arguments)?.narrow(&mut path)?),
            Tool::Grep => Work::Grep(parse_arguments(name, arguments)?),
            Tool::PrintTree => Work::Tree(parse_arguments(name, arguments)?),
            Tool::Write => Work::Change(Change::Write(parse_arguments(name, arguments)?)),
            Tool::Edit => Work::Change(Change::Edit(parse_arguments(name, arguments)?)),
            _ => return Err(format!("{name} is not a file tool.")),
        };
        let target = match work {
            Work::Change(_) => Target::for_writing(&path, context)?,
            _ => Target::for_reading(&path, context)?,
        };
        Ok(Self { card: card(tool, &work, &target, context), target, work })
    }

    pub fn card(&self) -> Card {
        self.card.clone()
    }

    pub fn access(&self) -> Access {
        self.target.access
    }

    /// The file, or the start of the search: absolute and after links.
    pub fn path(&self) -> &Path {
        &self.target.path
    }

    pub fn writes(&self) -> bool {
        matches!(self.work, Work::Change(_))
    }

    /// What a write or edit would change, for the permission prompt. An error means that the
    /// call cannot succeed, so nobody needs to be asked.
    pub async fn preview(&self, context: &Context) -> Result<Option<Diff>, String> {
        let Work::Change(change) = &self.work else { return Ok(None) };
        self.target.confirm(context).map_err(|problem| redacted(problem, context))?;
        match change.clone().preview(&self.target, context).await {
            Ok(diff) => Ok(Some(diff)),
            // The diff goes to the user, but an error goes to the model, and "not found" tells
            // it something about a file that it may not read.
            Err(_) if !self.target.may_be_read_unasked(context) => Ok(None),
            Err(problem) => Err(redacted(problem, context)),
        }
    }

    /// Works on the file as it is now, unless the path has come to lead elsewhere.
    pub async fn run(self, context: &Context) -> Outcome {
        let outcome = self.perform(context).await.unwrap_or_else(Outcome::failure);
        Outcome { text: redacted(outcome.text, context), ..outcome }
    }

    async fn perform(self, context: &Context) -> Result<Outcome, String> {
        let Self { target, work, .. } = self;
        target.confirm(context)?;
        let found = match work {
            Work::Read(read) => return read.run(target, context).await,
            Work::Change(change) => return change.run(target, context).await,
            Work::Glob(glob) => context.offload(move |context| glob.run(&target, context)).await,
            Work::Grep(grep) => context.offload(move |context| grep.run(&target, context)).await,
            Work::Tree(tree) => context.offload(move |context| tree.run(&target, context)).await,
        };
        found.map(Outcome::success)
    }
}

fn card(tool: Tool, work: &Work, target: &Target, context: &Context) -> Card {
    let at = |line: Option<u64>| Location {
        path: context.workspace.for_client(&target.path),
        line: line.and_then(|line| line.try_into().ok()),
    };
    let search = |pattern: &str| match &*target.shown {
        "." => pattern.to_owned(),
        place => format!("{pattern} in {place}"),
    };
    let (subject, location) = match work {
        Work::Read(read) => (target.shown.clone(), Some(at(read.offset))),
        Work::Change(_) => (target.shown.clone(), Some(at(None))),
        Work::Tree(_) => (target.shown.clone(), None),
        Work::Glob(Glob { pattern, .. }) | Work::Grep(Grep { pattern, .. }) => {
            (search(pattern), None)
        }
    };
    let subject = printable(&redacted(subject, context)).replace('\n', "\\n");
    Card { tool: tool.name().into(), subject, location }
}

fn redacted(mut text: String, context: &Context) -> String {
    context.config.secrets.redact_in_place(&mut text);
    text
}
