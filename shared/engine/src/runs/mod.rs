//! Runs of children: from the checks on a spawn to its report.

mod budget;
pub(crate) mod choices;
mod evidence;
pub(crate) mod hooks;
pub(crate) mod isolation;
mod observer;
pub(crate) mod plan;
mod profile;
pub(crate) mod resume;
pub(crate) mod run;
pub(crate) mod spawn;

use self::observer::Observer;
pub(crate) use self::plan::Plan;
pub(crate) use self::run::Origin;
pub(crate) use self::spawn::Spawn;

/// Of a child's task, and of a message between agents.
pub(crate) const MAX_PROMPT_BYTES: usize = 32 << 10;

pub(crate) fn check_size(what: &str, text: &str) -> Result<(), String> {
    match text.len() {
        _ if text.trim().is_empty() => Err(format!("{what} is empty: say what is to be done")),
        ..=MAX_PROMPT_BYTES => Ok(()),
        bytes => Err(format!(
            "{what} is {bytes} bytes and the limit is 32 KiB: name files instead of quoting them"
        )),
    }
}
