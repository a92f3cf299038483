//! Links a release build so that a session touches few of its pages, which saves start time and
//! memory. Not every linker can, so each flag is tried on an empty program first.

use std::env::var;
use std::error::Error;
use std::path::Path;
use std::process::Command;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=layout.ld");
    let target = var("TARGET")?;
    if var("PROFILE")? != "release" || target != var("HOST")? || !target.ends_with("linux-gnu") {
        return Ok(());
    }
    let layout = format!("-T{}/layout.ld", var("CARGO_MANIFEST_DIR")?);
    for flag in [&layout, "-Wl,-z,pack-relative-relocs"] {
        if links_and_runs(flag)? {
            println!("cargo::rustc-link-arg-bins={flag}");
        }
    }
    Ok(())
}

fn links_and_runs(flag: &str) -> Result<bool, Box<dyn Error>> {
    let program = Path::new(&var("OUT_DIR")?).join("probe");
    let source = program.with_extension("rs");
    std::fs::write(&source, "fn main() {}")?;
    let mut rustc = Command::new(var("RUSTC")?);
    rustc.arg(source).arg("-o").arg(&program).arg(format!("-Clink-arg={flag}"));
    rustc.args(var("CARGO_ENCODED_RUSTFLAGS")?.split_terminator('\x1f'));
    rustc.args(var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    Ok(rustc.output()?.status.success() && Command::new(program).output()?.status.success())
}
