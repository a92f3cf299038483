//! The small vocabularies that config files, definitions and sessions share.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Declares an enum whose variants are spelled the same in files, flags and messages.
/// A word is a `tt`, since the schema's derive does not see a rename to a `literal`.
macro_rules! vocabulary {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:tt,)+ }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(word: &str) -> Result<Self, String> {
                let known = Self::ALL.iter().find(|each| each.as_str().eq_ignore_ascii_case(word.trim()));
                known.copied().ok_or_else(|| format!("{word:?} is not one of {}", [$($word),+].join(", ")))
            }
        }
    };
}

vocabulary! {
    /// What a session is for. It decides which tools exist, not which of them ask.
    Mode {
        #[default]
        Agent = "agent",
        Plan = "plan",
        Ask = "ask",
    }
}

vocabulary! {
    /// Which calls run unasked, ordered from the strictest: `a.min(b)` is the stricter one.
    #[derive(PartialOrd, Ord)]
    PermissionMode {
        #[default]
        Ask = "ask",
        AcceptEdits = "accept_edits",
        Sandbox = "sandbox",
        Bypass = "bypass",
    }
}

vocabulary! {
    /// How files that arrive with a checkout are treated.
    ProjectTrust {
        #[default]
        Ask = "ask",
        Allow = "allow",
        Deny = "deny",
    }
}
