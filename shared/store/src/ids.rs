//! Session and task ids. Both name folders, so only a checked one can be made.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::str::FromStr;
use std::sync::Arc;

use coddy_config::text::clip;
use serde::Serialize;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use utoipa::ToSchema;

const MAX_SESSION_ID_BYTES: usize = 255;
const CHECKSUM_DIGITS: usize = 4;

#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, DeserializeFromStr, ToSchema,
)]
#[schema(value_type = String, pattern = "^[A-Za-z0-9_-]{1,255}$")]
pub struct SessionId(Arc<str>);

impl SessionId {
    /// `sess_` and 24 hex digits, of which the last are a checksum. An id must be unique; it need
    /// not be secret.
    pub fn mint() -> Self {
        let random = || RandomState::new().hash_one(());
        let start = format!("sess_{:016x}{:04x}", random(), random() as u16);
        Self(format!("{start}{}", checksum(&start)).into())
    }

    /// Whether some version of coddy may have made it.
    pub fn looks_minted(&self) -> bool {
        self.0.starts_with("sess_")
    }

    /// Those of earlier versions have none, and neither have the names that clients make up.
    pub fn has_checksum(&self) -> bool {
        let (start, end) = self.0.split_at(self.0.len().saturating_sub(CHECKSUM_DIGITS));
        checksum(start) == end
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn checksum(text: &str) -> String {
    crate::digest(text.as_bytes())[..CHECKSUM_DIGITS].into()
}

/// A new one each time.
impl Default for SessionId {
    fn default() -> Self {
        Self::mint()
    }
}

impl FromStr for SessionId {
    type Err = String;

    fn from_str(id: &str) -> Result<Self, String> {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
        if (1..=MAX_SESSION_ID_BYTES).contains(&id.len()) && id.bytes().all(is_allowed) {
            return Ok(Self(id.into()));
        }
        Err(format!(
            "{:?} is not a session id: use up to {MAX_SESSION_ID_BYTES} letters, digits, _ and -",
            clip(id, 60)
        ))
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// `bg_<n>`, counted for each session.
#[derive(SerializeDisplay, DeserializeFromStr, ToSchema)]
#[schema(value_type = String, pattern = "^bg_[0-9]{1,9}$")]
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId(pub u32);

impl FromStr for TaskId {
    type Err = String;

    fn from_str(id: &str) -> Result<Self, String> {
        let number = id.trim().strip_prefix("bg_").and_then(|number| number.parse().ok());
        number.map(Self).ok_or_else(|| format!("{:?} is not a task id such as bg_3", clip(id, 60)))
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "bg_{}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_can_never_be_a_path() {
        for id in ["", ".", "..", "a/b", "a\\b", "a\0", &"x".repeat(300)] {
            assert!(id.parse::<SessionId>().is_err(), "{id}");
        }
        let minted = SessionId::mint();
        assert!(minted.has_checksum());
        assert!(!"sess_f882f236999c86e3974a0f7a".parse::<SessionId>().unwrap().has_checksum());
        assert_eq!((minted.as_str().len(), minted.as_str().parse()), (29, Ok(minted.clone())));
        assert_ne!(minted, SessionId::mint());
    }
}
