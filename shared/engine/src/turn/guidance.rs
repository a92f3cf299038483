//! Brings instruction files, rules and skills to the model at the moment that they apply.

use std::cell::LazyCell;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use coddy_catalog::{Guidance, Page, Rules};
use coddy_config::Config;
use coddy_store::{Grant, Input, Outcome, Part, Sender, StoreError, tokens_in};
use coddy_tools::Access;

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
    Guidance::load(config, session.project().root(), &|path| may_read(path, session, &rules))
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
        for Page { path, text } in
            guidance.mentioned_in(&input.texts().collect::<Vec<_>>().join(" "))
        {
            input.parts.push(Part::Attachment { uri: path.display().to_string(), text });
            input.guidance.push(path);
        }
    }
    input.redact(&config.secrets);
    withheld
}

fn may_read(path: &Path, session: &Session, rules: &Rules) -> Result<(), String> {
    if session.project().reading(path) != Access::Ordinary {
        return Err("it is a link that leaves the workspace".into());
    }
    rules.on_content(path).map_or(Ok(()), |rule| Err(rule.to_string()))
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
    let in_project = |name| session.project().root().join(name);
    let file = file.strip_prefix(session.workspace().root()).map_or(file.to_owned(), in_project);
    let (pages, problems) = turn.profile.guidance.for_file(
        &file,
        &turn.config,
        &|path| may_read(path, session, &turn.rules),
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
