//! Some chat templates want the user and the assistant to take turns.
//!
//! A short message fills each gap. Joining two messages would change one that was already sent.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::content::GO_ON;
use crate::family::Family;
use crate::splice::Insert;

/// How the templates of Mistral and Gemma, and the APIs of Mistral, DeepSeek and Gemini complain.
const COMPLAINTS: &[&str] =
    &["alternate", "unexpected role", "successive user", "immediately after a user turn"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    User,
    Assistant,
    Tool,
}

pub(super) struct Roles {
    last: Option<Role>,
    /// Where a message is missing, and whose.
    gaps: Vec<(usize, Role)>,
    must_alternate: AtomicBool,
}

impl Roles {
    pub fn new(family: Family) -> Self {
        let must_alternate = matches!(family, Family::Mistral | Family::Gemma).into();
        Self { last: None, gaps: Vec::new(), must_alternate }
    }

    /// Takes note of a message that is about to be written `at` this place.
    pub fn next(&mut self, role: Role, at: usize) {
        match (self.last.replace(role), role) {
            (Some(Role::User | Role::Tool), Role::User) => self.gaps.push((at, Role::Assistant)),
            (None | Some(Role::Assistant), Role::Assistant) => self.gaps.push((at, Role::User)),
            _ => {}
        }
    }

    pub fn fillers(&self, written: &[u8]) -> Vec<Insert> {
        if !self.must_alternate.load(Relaxed) {
            return Vec::new();
        }
        let filler = |&(at, role): &(usize, Role)| {
            let (role, text) =
                if role == Role::User { ("user", GO_ON) } else { ("assistant", "Noted.") };
            let (before, after) = if written[..at].ends_with(b"[") { ("", ",") } else { (",", "") };
            (at, format!(r#"{before}{{"role":"{role}","content":"{text}"}}{after}"#).into())
        };
        let end = (self.last == Some(Role::Assistant)).then_some((written.len(), Role::User));
        self.gaps.iter().chain(&end).map(filler).collect()
    }

    /// A local model can have any name, so its template may have to say what it wants.
    pub fn refit(&self, refusal: &str) -> bool {
        let is_about_roles = COMPLAINTS.iter().any(|words| refusal.contains(words));
        is_about_roles && !self.gaps.is_empty() && !self.must_alternate.swap(true, Relaxed)
    }
}
