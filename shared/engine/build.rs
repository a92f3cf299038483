//! Lists the pages under `docs`, a link to the repository's, for `tools/docs.rs` to embed.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=docs");
    let (mut rows, mut folders) = (Vec::new(), vec![String::new()]);
    while let Some(folder) = folders.pop() {
        let entries = fs::read_dir(format!("docs/{folder}"))
            .map_err(|error| format!("docs: {error}; check out with git's core.symlinks=true"))?;
        for entry in entries {
            let path = format!("{folder}{}", entry?.file_name().display());
            if let Some(name) = path.strip_suffix(".md") {
                let file = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/docs/{path}")"#);
                rows.push(format!("({name:?}, include_str!({file}))"));
            } else if Path::new("docs").join(&path).is_dir() {
                folders.push(path + "/");
            }
        }
    }
    rows.sort();
    let list = Path::new(&env::var("OUT_DIR")?).join("pages.rs");
    Ok(fs::write(list, format!("&[{}]", rows.join(",\n")))?)
}
