//! YAML as a bounded tree of text, for `config.yaml` and for frontmatter.
//!
//! Scalars stay text until a field asks for a type, so `${PORT}` can become a number and
//! `api_key: 12345` a string.

mod locate;
mod tree;
mod typed;

pub use locate::{Step, line_of, steps};
pub use tree::{Node, SyntaxError, parse, parse_untrusted};
