//! The file, search and shell tools of coddy.
//!
//! A file call is first judged ([`FileAction::prepare`]) and then run. Whether to ask the user in
//! between is the caller's decision: this crate knows nothing of modes, grants or sessions.

mod action;
mod arguments;
mod context;
pub mod copy;
pub mod fence;
mod files;
pub mod fuzzy;
pub mod git;
pub mod landing;
pub mod lenient;
pub mod notes;
mod output;
pub mod parcel;
pub mod sandbox;
mod search;
pub mod shell;
pub mod snapshot;
pub mod spare;
mod target;
#[cfg(test)]
#[cfg(unix)]
mod testing;
pub mod trail;
mod waiting;
mod workspace;

pub use action::{FileAction, FileCall};
pub use arguments::{invalid_arguments, parse_arguments};
pub use context::{Context, Editor, PathFilter};
pub use files::{Edit, Ledger, Move, Read, Relocation, Remove, Touch, Write, image_from_base64};
pub use output::{Capture, Lookout, MAX_OPEN_LINE_BYTES, Pattern, Room, Scrubber};
pub use output::{extend_open_line, result_bytes};
pub use search::{Glob, Grep, PrintTree};
pub use waiting::wait_in_line;
pub use workspace::{Access, Workspace, is_secret, paths_below};
