//! Keeps requests small however many tools, skills and subagents there are. A request names them
//! or says what they are about, and the finder gives the rest when the model asks.

pub(super) mod finder;
pub(crate) mod findings;
mod index;
pub(super) mod lists;
mod roster;
pub(super) mod search;
pub(crate) mod unlisted;
