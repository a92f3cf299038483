//! Whether a call may run. The rules and the gate decide what needs a person, and the desk asks one.

pub(crate) mod command_scope;
mod desk;
mod folders;
mod gate;
mod question;
pub(crate) mod rules;

pub(crate) use desk::REJECTED;
pub use desk::{Answer, Approver, Desk};
pub(crate) use gate::{Gate, HookPermission, Need, Reach, Verdict, only_looks};
pub(crate) use question::MAX_OPTIONS;
pub use question::{Interviewer, Question, QuestionOption};
