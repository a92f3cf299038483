//! Linker options: those that lower a release build's memory on Linux, and the stack on Windows.

use std::env::var;
use std::error::Error;
use std::process::Command;

/// How the names begin of the functions that a plain chat runs. Linux maps the 64 KiB around each
/// page that is used, so they cost less memory when they lie together. A name that is missing or
/// out of date costs only that. `list-busy-functions` writes the file.
const BUSY_FUNCTIONS: &str = include_str!("busy-functions.txt");

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let target = var("TARGET")?;
    // The main thread gets the 8 MiB that it has elsewhere.
    if target.ends_with("windows-gnu") {
        println!("cargo::rustc-link-arg-bins=-Wl,--stack,8388608");
    } else if target.ends_with("windows-msvc") {
        println!("cargo::rustc-link-arg-bins=/STACK:8388608");
    }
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
        let script = format!("{}/busy.ld", var("OUT_DIR")?);
        std::fs::write(&script, busy_functions_together())?;
        println!("cargo::rustc-link-arg-bins=-T{script}");
    }
    Ok(())
}

fn busy_functions_together() -> String {
    let sections: String = BUSY_FUNCTIONS.lines().map(|name| format!(".text.{name}* ")).collect();
    format!("SECTIONS {{ .text.busy : {{ *({sections}) }} }} INSERT AFTER .text;\n")
}

fn glibc_minor_version() -> Option<u32> {
    let answer = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    String::from_utf8_lossy(&answer).trim().split('.').nth(1)?.parse().ok()
}
