//! Folders as indented lists: the `print_tree` tool, and `read` of a folder.

use schemars::JsonSchema;
use serde::Deserialize;

use super::findings::{Findings, MAX_FINDINGS};
use super::walk::Walk;
use crate::target::Target;
use crate::{Context, lenient};

const DEFAULT_DEPTH: u64 = 3;

/// Show a folder as a tree, depth levels deep (default 3).
#[derive(Debug, Deserialize, JsonSchema)]
pub struct PrintTree {
    #[schemars(extend("aliases" = super::PATH_ALIASES))]
    pub(crate) path: Option<String>,
    #[serde(default, deserialize_with = "lenient::number")]
    #[schemars(extend("aliases" = ["max_depth"]))]
    depth: Option<u64>,
}

impl PrintTree {
    pub(crate) fn run(self, start: &Target, context: &Context) -> Result<String, String> {
        if !start.existing()?.is_dir() {
            return Err(format!("{} is a file. Use read.", start.shown));
        }
        let depth = self.depth.filter(|depth| *depth > 0).unwrap_or(DEFAULT_DEPTH);
        let listing = Listing {
            depth: depth.try_into().ok(),
            shows_ignored: false,
            shows_hidden: true,
            max_lines: context.config.tools.output_limits.print_tree,
        };
        listing.run(start, context)
    }
}

pub struct Listing {
    pub depth: Option<usize>,
    pub shows_ignored: bool,
    pub shows_hidden: bool,
    pub max_lines: usize,
}

impl Listing {
    pub fn run(self, folder: &Target, context: &Context) -> Result<String, String> {
        let mut walk = Walk::new(&folder.path, context);
        walk.shows_ignored = self.shows_ignored;
        walk.shows_hidden = self.shows_hidden;
        walk.max_depth = self.depth;
        let findings = Findings::new(MAX_FINDINGS);
        let missed = walk.run(|| {
            |entry| {
                let mark = match &entry.link {
                    Some(target) => format!(" → {}", context.workspace.shown(target)),
                    None => String::new(),
                };
                findings.offer((entry.relative.to_owned(), mark, entry.is_folder));
                Ok(())
            }
        })?;
        let nothing = "The folder has nothing to show.";
        Ok(findings.report(nothing, missed, self.max_lines, context, |(path, link, is_folder)| {
            let indent = "  ".repeat(path.iter().skip(1).count());
            let name = path.file_name().unwrap_or_default().display();
            format!("{indent}{name}{link}{}", if *is_folder { "/" } else { "" })
        }))
    }
}
