//! One call of a file tool: parsed and judged first, run later.

use std::path::Path;

use coddy_catalog::Tool;
use coddy_config::text::printable;
use coddy_store::{Card, Diff, Location, Outcome};

use crate::arguments::invalid;
use crate::files::{Change, Edit, Read, Write};
use crate::search::{Glob, Grep, PrintTree, nearby};
use crate::target::Target;
use crate::{Access, Context};

#[derive(Debug)]
pub struct FileAction {
    target: Target,
    call: FileCall,
    card: Card,
}

#[derive(Debug)]
pub enum FileCall {
    Read(Read),
    Glob(Glob),
    Grep(Grep),
    PrintTree(PrintTree),
    Write(Write),
    Edit(Edit),
}

impl FileAction {
    /// Judges the path. It touches no content, so nothing leaks before the user is asked.
    pub fn prepare(tool: Tool, mut call: FileCall, context: &Context) -> Result<Self, String> {
        let target = target(tool, &mut call, context).map_err(|why| redacted(why, context))?;
        Ok(Self { card: card(tool, &call, &target, context), target, call })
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
        matches!(self.call, FileCall::Write(_) | FileCall::Edit(_))
    }

    /// What a write or edit would change, for the permission prompt. An error means that the
    /// call cannot succeed, so nobody needs to be asked.
    pub async fn preview(&self, context: &Context) -> Result<Option<Diff>, String> {
        let change = match &self.call {
            FileCall::Write(write) => Change::Write(write.clone()),
            FileCall::Edit(edit) => Change::Edit(edit.clone()),
            _ => return Ok(None),
        };
        self.target.confirm(context).map_err(|problem| redacted(problem, context))?;
        match change.preview(&self.target, context).await {
            Ok(diff) => Ok(Some(diff)),
            // The diff goes to the user, but an error goes to the model, and "not found" tells
            // it something about a file that it may not read.
            Err(_) if !self.target.may_be_read_unasked(context) => Ok(None),
            Err(problem) => {
                let help = match self.call {
                    FileCall::Edit(_) => nearby::instead_of(&self.target, context).await,
                    _ => None,
                };
                Err(redacted(help.unwrap_or(problem), context))
            }
        }
    }

    /// Works on the file as it is now, unless the path has come to lead elsewhere.
    pub async fn run(self, context: &Context) -> Outcome {
        let outcome = self.perform(context).await.unwrap_or_else(Outcome::failure);
        Outcome { text: redacted(outcome.text, context), ..outcome }
    }

    /// The paths of a glob, for a script.
    pub async fn list(self, context: &Context) -> Result<Vec<String>, String> {
        let Self { target, call: FileCall::Glob(glob), .. } = self else {
            return Err("only a glob gives a list".into());
        };
        let listed = async {
            target.confirm(context)?;
            context.offload(move |it| glob.list(&target, it)).await
        };
        listed.await.map_err(|problem| redacted(problem, context))
    }

    async fn perform(self, context: &Context) -> Result<Outcome, String> {
        let Self { target, call, .. } = self;
        target.confirm(context)?;
        // A glob has help of its own.
        if !matches!(call, FileCall::Write(_) | FileCall::Glob(_))
            && let Some(help) = nearby::instead_of(&target, context).await
        {
            return Err(help);
        }
        let found = match call {
            FileCall::Read(read) => return read.run(target, context).await,
            FileCall::Write(write) => return Change::Write(write).run(target, context).await,
            FileCall::Edit(edit) => return Change::Edit(edit).run(target, context).await,
            FileCall::Glob(glob) => context.offload(move |it| glob.run(&target, it)).await,
            FileCall::Grep(grep) => context.offload(move |it| grep.run(&target, it)).await,
            FileCall::PrintTree(tree) => context.offload(move |it| tree.run(&target, it)).await,
        };
        found.map(Outcome::success)
    }
}

fn target(tool: Tool, call: &mut FileCall, context: &Context) -> Result<Target, String> {
    match call {
        FileCall::Read(Read { path, .. })
        | FileCall::Write(Write { path, .. })
        | FileCall::Edit(Edit { path, .. })
            if path.is_empty() =>
        {
            Err(invalid(tool.name(), "missing field `path`"))
        }
        FileCall::Edit(edit) if edit.problem().is_some() => {
            Err(invalid(tool.name(), &edit.problem().unwrap_or_default()))
        }
        FileCall::Read(read) => Target::for_reading(read.path.as_ref(), context),
        FileCall::Glob(glob) => Target::for_reading(&glob.narrow()?, context),
        FileCall::Grep(Grep { path, .. }) | FileCall::PrintTree(PrintTree { path, .. }) => {
            Target::for_reading(path.as_deref().unwrap_or_default().as_ref(), context)
        }
        FileCall::Write(Write { path, .. }) | FileCall::Edit(Edit { path, .. }) => {
            Target::for_writing(Path::new(path), context)
        }
    }
}

fn card(tool: Tool, call: &FileCall, target: &Target, context: &Context) -> Card {
    let at = |line: Option<u64>| Location {
        path: context.workspace.for_client(&target.path),
        line: line.and_then(|line| line.try_into().ok()),
    };
    let search = |pattern: &str| match &*target.shown {
        "." => pattern.to_owned(),
        place => format!("{pattern} in {place}"),
    };
    let (subject, location) = match call {
        FileCall::Read(read) => (target.shown.clone(), Some(at(read.offset))),
        FileCall::Write(_) | FileCall::Edit(_) => (target.shown.clone(), Some(at(None))),
        FileCall::PrintTree(_) => (target.shown.clone(), None),
        FileCall::Glob(Glob { pattern, .. }) | FileCall::Grep(Grep { pattern, .. }) => {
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
