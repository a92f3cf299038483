//! Brings instruction files, rules and skills to the model at the moment that they apply.

use std::cell::LazyCell;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_catalog::{Guidance, Page, Rules};
use coddy_config::{Config, canonical, project_top};
use coddy_store::{Grant, Input, Outcome, Part, Sender, StoreError, tokens_in};
use coddy_tools::{Access, Workspace, is_secret};

use super::Turn;
use crate::Session;
use crate::permission::rules;

/// Of the context, for a page that comes with a file.
const PAGE_SHARE: u64 = 4;

/// The rules of the session's folder, and of every folder that it or its ancestors came from.
pub(crate) fn load_rules(session: &Session, config: &Config) -> Rules {
    let line = [session].into_iter().chain(session.runs().map(|run| &*run.parent));
    let places: Vec<_> =
        line.flat_map(|each| [each.workspace(), each.place.origin.clone()]).collect();
    let folders: Vec<_> = places.iter().map(|place| place.root()).collect();
    let mut seen = session.root().notes.rules.lock().clone();
    let rules = Rules::load(config, &folders, &mut seen);
    // A child's worktree is soon gone, and each run of a job begins afresh.
    if session.is_chat() {
        *session.notes.rules.lock() = seen;
    }
    rules
}

pub(crate) fn load(session: &Session, config: &Config) -> Guidance {
    let rules = LazyCell::new(|| load_rules(session, config));
    let repository = LazyCell::new(|| repository(session, config));
    let may_read = |path: &Path| may_read(path, &repository, &rules);
    let mut guidance = Guidance::load(config, session.project().root(), &may_read);
    for page in &mut guidance.standing {
        config.secrets.redact_in_place(&mut page.text);
    }
    guidance
}

/// The project, widened to all that guidance may come from.
fn repository(session: &Session, config: &Config) -> Arc<Workspace> {
    let project = session.project();
    let top = Some(project_top(project.root(), &config.home)).filter(|&top| top != project.root());
    let widened = top.and_then(|top| Workspace::new(top, config).ok());
    widened.map_or(project, Arc::new)
}

/// Makes an input fit to be stored, and says which attachments a rule has withheld. A person's
/// prompt also gets the skills and rules that it names, from `mentions`.
pub(crate) fn admit_input(
    input: &mut Input,
    session: &Session,
    rules: &Rules,
    mentions: Option<&Guidance>,
    config: &Config,
) -> Vec<String> {
    let withheld = rules::withhold(rules, input);
    if let Some(guidance) = mentions.filter(|_| input.from == Sender::User) {
        // A secret file that the user has linked is theirs to share.
        let workspace = session.workspace();
        let linked = input.texts().filter_map(|text| workspace.resolve(&linked_file(text)?).ok());
        let shared = linked.filter(|path| path.starts_with(workspace.root()) && path.is_file());
        for path in shared.filter(|path| session.workspace().reading(path) != Access::Ordinary) {
            session.desk.add_grant(&Grant::Read(path));
        }
        for Page { path, text } in messages(input).iter().flat_map(|it| guidance.mentioned_in(it)) {
            if !input.guidance.contains(&path) {
                input.parts.push(Part::Attachment { uri: path.display().to_string(), text });
                input.guidance.push(path);
            }
        }
    }
    input.redact(&config.secrets);
    withheld
}

/// What was typed around mentions of files is one message. A text that directly follows another
/// was added to it, and is none of a skill's arguments.
fn messages(input: &Input) -> Vec<String> {
    let (mut messages, mut follows_text) = (Vec::<String>::new(), false);
    for part in &input.parts {
        let (words, is_text) = match part {
            Part::Text(text) => (text, linked_file(text).is_none()),
            Part::Attachment { uri, .. } => (uri, false),
            _ => continue,
        };
        match messages.last_mut() {
            Some(message) if !(is_text && follows_text) => message.extend([" ", words.trim()]),
            _ => messages.push(words.trim().to_owned()),
        }
        follows_text = is_text;
    }
    messages
}

fn may_read(path: &Path, repository: &Workspace, rules: &Rules) -> Result<(), String> {
    if let Access::Guarded(what) | Access::Sealed(what) = repository.reading(path) {
        let leaves = repository.resolve(path).is_ok_and(|it| !it.starts_with(repository.root()));
        let what = if leaves { "a link that leaves the workspace" } else { what };
        return Err(format!("it is {what}"));
    }
    rules.on_content(path).map_or(Ok(()), |rule| Err(rule.to_string()))
}

/// A skill's files are read unasked wherever it lies, so none may be secret or denied.
pub(crate) fn may_read_with_skill(path: &Path, rules: &Rules) -> Result<(), String> {
    if is_secret(path) || is_secret(&canonical(path)) {
        return Err("it is a file that holds secrets".into());
    }
    rules.on_content(path).map_or(Ok(()), |rule| Err(rule.to_string()))
}

/// The user's own path of a file that may lie in a copy of their repository.
fn in_project(file: &Path, session: &Session, top: &Path) -> PathBuf {
    let (workspace, project) = (session.workspace(), session.project());
    let folders = workspace.root().ancestors().zip(project.root().ancestors());
    let mut folders = folders.take_while(|(_, original)| original.starts_with(top));
    let moved =
        folders.find_map(|(own, original)| Some(original.join(file.strip_prefix(own).ok()?)));
    moved.unwrap_or_else(|| file.to_owned())
}

/// An editor's mention of a file arrives as a part that holds only `[name](file://…)`.
fn linked_file(part: &str) -> Option<PathBuf> {
    let (_, address) = part.strip_prefix('[')?.strip_suffix(')')?.split_once("](")?;
    reqwest::Url::parse(address).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

/// Adds to a file tool's result what applies to its file and has not been said yet.
pub(super) fn add_to_result(
    turn: &Turn,
    file: &Path,
    outcome: &mut Outcome,
) -> Result<(), StoreError> {
    let session = &turn.session;
    let known = |page: &Path| session.notes.was_told(page);
    let guidance = &turn.profile.guidance;
    let repository = LazyCell::new(|| repository(session, &turn.config));
    let (pages, problems) = guidance.for_file(
        &in_project(file, session, &guidance.top),
        &turn.config,
        &|path| may_read(path, &repository, &turn.rules),
        &known,
    );
    problems.iter().try_for_each(|problem| session.tell_once(problem))?;
    for Page { path, text } in pages.into_iter().filter(|page| session.notes.tell(&page.path)) {
        // It would bring on a compaction, and come again after each.
        let text = match tokens_in(text.len()) > turn.context_tokens() / PAGE_SHARE {
            true => "(Too long for your context. Read the parts that you need.)".into(),
            false => turn.config.secrets.redact(&text),
        };
        let _ = write!(
            outcome.text,
            "\n\n[Project instructions that apply here, from {}]\n{text}",
            path.display()
        );
        outcome.guidance.push(path);
    }
    Ok(())
}
