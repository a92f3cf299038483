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

impl Session {
    pub(crate) fn load_guidance(&self, config: &Config) -> Guidance {
        let rules = LazyCell::new(|| rules::load(self, config));
        Guidance::load(config, self.workspace().root(), &|path| self.may_read(path, &rules))
    }

    /// Attaches the skills and rules that a person's prompt names. A child's task is no person's.
    pub(crate) fn attach_mentioned(&self, input: &mut Input, guidance: &Guidance) {
        if input.from != Sender::User || self.delegation.is_some() {
            return;
        }
        // A secret file that the user has linked is theirs to share.
        let workspace = self.workspace();
        let linked = input.texts().filter_map(|text| workspace.resolve(&linked_file(text)?).ok());
        let shared = linked.filter(|path| path.starts_with(workspace.root()) && path.is_file());
        for path in shared.filter(|path| self.workspace().reading(path) != Access::Ordinary) {
            self.desk().add_grant(&Grant::Read(path));
        }
        for Page { path, text } in
            guidance.mentioned_in(&input.texts().collect::<Vec<_>>().join(" "))
        {
            input.parts.push(Part::Attachment { uri: path.display().to_string(), text });
            input.guidance.push(path);
        }
    }

    fn may_read(&self, path: &Path, rules: &Rules) -> Result<(), String> {
        if self.workspace().reading(path) != Access::Ordinary {
            return Err("it is a link that leaves the workspace".into());
        }
        rules.on_content(path).map_or(Ok(()), |rule| Err(rule.to_string()))
    }
}

/// An editor's mention of a file arrives as a part that holds only `[name](file://…)`.
fn linked_file(part: &str) -> Option<PathBuf> {
    let (_, address) = part.strip_prefix('[')?.strip_suffix(')')?.split_once("](")?;
    reqwest::Url::parse(address).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

impl Turn {
    /// Adds to a file tool's result what applies to its file and has not been said yet.
    pub(super) fn guide(&self, file: &Path, outcome: &mut Outcome) -> Result<(), StoreError> {
        let session = &self.session;
        let known = |page: &Path| session.notes.was_told(page);
        let (pages, problems) = self.guidance.for_file(
            file,
            &self.config,
            &|path| session.may_read(path, &self.rules),
            &known,
        );
        problems.iter().try_for_each(|problem| session.tell_once(problem))?;
        for Page { path, text } in pages.into_iter().filter(|page| session.notes.tell(&page.path)) {
            // It would bring on a compaction, and come again after each.
            let text = match tokens_in(text.len()) > self.context_tokens() / PAGE_SHARE {
                true => "(Too long for your context. Read the parts that you need.)".into(),
                false => self.config.secrets.redact(&text),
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
}
