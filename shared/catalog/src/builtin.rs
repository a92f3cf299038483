//! The definitions that ship inside the program.

use std::sync::{Arc, LazyLock};

use crate::{Definition, Scope};

const FILES: [(&str, &str); 4] = [
    ("crossreview", include_str!("builtin/crossreview.md")),
    ("crossreviewer", include_str!("builtin/crossreviewer.md")),
    ("explore", include_str!("builtin/explore.md")),
    ("general", include_str!("builtin/general.md")),
];

pub(crate) static BUILTINS: LazyLock<Vec<Arc<Definition>>> =
    LazyLock::new(|| FILES.into_iter().filter_map(parse).collect());

/// In no catalog, so a file may have its name.
pub(crate) static MEMORY: LazyLock<Option<Arc<Definition>>> =
    LazyLock::new(|| parse(("memory", include_str!("builtin/memory.md"))));

fn parse((name, text): (&str, &str)) -> Option<Arc<Definition>> {
    Definition::read(text.as_bytes(), name, Scope::Builtin, None).definition.map(Arc::new)
}
