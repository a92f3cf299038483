//! Two linker options that lower a release build's memory on Linux.

use std::env::{VarError, var};
use std::process::Command;

fn main() -> Result<(), VarError> {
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
    Ok(())
}

fn glibc_minor_version() -> Option<u32> {
    let answer = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    String::from_utf8_lossy(&answer).trim().split('.').nth(1)?.parse().ok()
}
