//! Landing is a write. Who may make it is for the caller to say.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use coddy_catalog::{Effect, Rules, Tool};
use coddy_store::CombinedDiff;

use crate::Access;

#[derive(Debug, Clone, PartialEq)]
pub enum Ruling {
    Allow,
    /// With what makes this path ask, beyond being written.
    Ask(Option<String>),
    Refuse(String),
}

/// What a person is asked to approve.
pub struct Proposal {
    /// Such as `bg_1, bg_2 (5 files)`.
    pub subject: String,
    pub reason: Option<String>,
    pub diff: CombinedDiff,
}

#[async_trait]
pub trait Approver: Sync {
    /// `path` is absolute.
    fn judge(&self, path: &Path, access: Access) -> Ruling;

    /// Fails with the reason for a refusal.
    async fn ask(&self, proposal: Proposal) -> Result<(), String>;
}

/// Someone who lands from outside a chat, where no prompt can be shown.
pub struct Operator {
    pub rules: Arc<Rules>,
    /// Their yes to the paths that would ask although edits are accepted.
    pub allows_guarded: bool,
}

#[async_trait]
impl Approver for Operator {
    fn judge(&self, path: &Path, access: Access) -> Ruling {
        match ruling_for_a_person(&self.rules, path, access) {
            Ruling::Ask(Some(why)) if !self.allows_guarded => {
                Ruling::Refuse(format!("{why}; read its diff, then land it with --allow-guarded"))
            }
            Ruling::Ask(_) => Ruling::Allow,
            ruling => ruling,
        }
    }

    async fn ask(&self, _: Proposal) -> Result<(), String> {
        Err("nobody can be asked from here".into())
    }
}

/// What the rules and the path's own nature say, whatever the permission mode.
pub fn ruling_for_a_person(rules: &Rules, path: &Path, access: Access) -> Ruling {
    let rule = rules.on_path(Tool::Write, path).next();
    match (access, rule, rules.file_at(path)) {
        (Access::Sealed(why), ..) => Ruling::Refuse(format!("the path is {why}")),
        (_, Some(rule), _) if rule.effect == Effect::Deny => Ruling::Refuse(rule.to_string()),
        (_, Some(rule), _) => Ruling::Ask(Some(rule.to_string())),
        (.., Some(file)) => {
            Ruling::Ask(Some(format!("it could lift the rules in {}", file.display())))
        }
        (Access::Guarded(why), ..) => Ruling::Ask(Some(format!("the path is {why}"))),
        (Access::Ordinary, ..) => Ruling::Allow,
    }
}
