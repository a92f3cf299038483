//! Callers of runs that are no tool call.

pub(crate) mod deputy;
pub(crate) mod direct;
pub(crate) mod jobs;
pub(crate) mod landing;
pub(crate) mod memory;
pub(crate) mod script;
