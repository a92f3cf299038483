//! Linker options that lower a release build's memory on Linux.

use std::env::var;
use std::error::Error;
use std::process::Command;

/// Crates and modules that a chat does not run until it needs them. Linux maps the 64 KiB around
/// each page that is used, so their code costs memory unless it lies apart. A name that is missing
/// or out of date costs only that.
const SELDOM_RUN: &str = "\
    aho_corasick axum boon chrono clap_complete coddy_admin coddy_admin_api coddy_oauth \
    coddy_script console copy croner crossterm fence gateway git globset grep_regex grep_searcher \
    h2 host htmd html5ever image image_webp jobs jsonc_parser jsonrpsee_core jsonrpsee_server \
    landing ls_types lsp oauth2 png pulldown_cmark ratatui_core regex_automata regex_syntax \
    rewind rmcp rquickjs_core sandbox search shell similar snapshot sort toml_edit toml_parser \
    tower_lsp_server trail utoipa yaml_edit zune_jpeg";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let target = var("TARGET")?;
    if var("PROFILE")? != "release" || target != var("HOST")? || !target.ends_with("linux-gnu") {
        return Ok(());
    }
    // Linux maps files in blocks of 64 KiB. Unaligned, each touched page brings in two of them.
    println!("cargo::rustc-link-arg-bins=-Wl,-z,max-page-size=65536");
    // An older loader cannot read packed relocations.
    if glibc_minor_version().is_some_and(|minor| minor >= 36) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    // A linker of the user's choice, such as mold, may not read the script.
    if var("RUSTC_LINKER").is_err() && !var("CARGO_ENCODED_RUSTFLAGS")?.contains("link") {
        let script = format!("{}/seldom.ld", var("OUT_DIR")?);
        std::fs::write(&script, seldom_run_last())?;
        println!("cargo::rustc-link-arg-bins=-T{script}");
    }
    Ok(())
}

/// A symbol spells a name with its length in a path, and with dots in a type.
fn seldom_run_last() -> String {
    let patterns = |name: &str| format!(".text.*{}{name}* .text.*{name}..* ", name.len());
    let sections: String = SELDOM_RUN.split_whitespace().map(patterns).collect();
    format!("SECTIONS {{ .text.seldom : {{ *({sections}) }} }} INSERT AFTER .text;\n")
}

fn glibc_minor_version() -> Option<u32> {
    let answer = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    String::from_utf8_lossy(&answer).trim().split('.').nth(1)?.parse().ok()
}
