//! No list of files from another machine leads outside the project, into `.git` or through a link.

#![no_main]

use std::path::Component;
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use coddy_config::Config;
use coddy_tools::copy::Source;
use coddy_tools::git::Repository;
use coddy_tools::parcel::{Inbox, Packer, Parcel, Revision};
use serde_json::json;

const PROJECT: &str = "git init -q && mkdir src && echo a > src/a && ln -s /tmp link && git add . \
                       && git -c user.name=a -c user.email=a@example.com commit -qm a";

static SENT: LazyLock<(Arc<Parcel>, Inbox, String)> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap().keep();
    let (project, mut config) = (folder.join("project"), Config::default());
    std::fs::create_dir(&project).unwrap();
    let made =
        std::process::Command::new("sh").args(["-c", PROJECT]).current_dir(&project).status();
    assert!(made.unwrap().success());
    (config.home.dir, config.env) =
        (folder.join("home"), [("PATH", "/usr/bin:/bin")].into_iter().collect());
    let (config, packer) = (Arc::new(config), Packer::default());
    let source = async {
        Ok(Source::checkout(Repository::around(&project, &config).await?, Arc::new(|_| false)))
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let parcel = runtime
        .block_on(packer.pack(
            (&project, &coddy_store::SessionId::mint(), Instant::now()),
            source,
            &config,
        ))
        .unwrap();
    let (mut inbox, digest) =
        (Inbox::new(folder.join("inbox")).unwrap(), parcel.store.keep(b"new").unwrap());
    let wanted = inbox.expect([&digest]).unwrap();
    parcel.store.batches(&wanted).flat_map(Result::unwrap).for_each(|it| inbox.take(&it).unwrap());
    std::fs::remove_dir_all(&project).unwrap();
    (parcel, inbox, digest)
});

// A line is a path after `+` for a file, `@` for a link, or any other byte for a deletion.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (parcel, inbox, digest) = &*SENT;
    let revision = |line: &[u8]| {
        let (mark, path) = line.split_first()?;
        let kind = [(b'+', "file"), (b'@', "link")].into_iter().find(|it| it.0 == *mark);
        serde_json::from_value(json!({"path": path, "file": kind.map(|it| (it.1, digest))})).ok()
    };
    let revisions: Vec<Revision> = bytes.split(|it| *it == b'\n').filter_map(revision).collect();
    let Ok(changes) = parcel.changes(&revisions, inbox) else { return };
    for change in changes.iter() {
        let is_plain =
            |it| matches!(it, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
        assert!(change.path.components().all(is_plain), "{:?}", change.path);
        for folder in change.path.ancestors().skip(1).filter(|_| change.after.is_some()) {
            let is_no_folder = match changes.get(folder) {
                Some(changed) => changed.after.is_some(),
                None => ["link", "src/a"].iter().any(|it| folder == std::path::Path::new(it)),
            };
            assert!(!is_no_folder, "{:?} lies below {folder:?}", change.path);
        }
    }
});
