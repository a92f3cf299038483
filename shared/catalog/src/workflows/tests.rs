//! Reading `meta` as people write it, and which file has a name.

use std::fs;

use coddy_config::Home;

use super::*;

#[test]
fn meta_is_read_as_people_write_it() {
    for (source, name, description) in [
        ("export const meta = { name: 'a', description: \"b\" }", "a", "b"),
        (
            "\u{feff}// it's\r\n/* export const meta = {name: 'no'} **/\r\nexport const meta={\r\n\"name\":`A`,description:'x' +\r\n'y',};",
            "a",
            "xy",
        ),
        (
            "#!/bin/it's\nexport const meta = { phases: [{ name: 'no' }], name: 'a', description: 'it\\'s\\n\\u00e9\\u{41}\\ud83d\\ude00 // }' }",
            "a",
            "it's éA😀 // }",
        ),
        (
            "export const meta = { name: 'Two words' }\nconst other = { description: 'no' }",
            "my-file",
            "",
        ),
    ] {
        let read = Workflow::parse(source.as_bytes(), "My File", Scope::User, None).unwrap();
        assert_eq!(
            (read.name.as_str(), read.description.as_str()),
            (name, description),
            "{source}"
        );
    }
    for source in
        ["", "export const helper = {}", "/* export const meta = {", "'export const meta = {"]
    {
        assert!(Header::of(source).is_err(), "{source}");
    }
}

#[test]
fn only_the_start_of_a_file_is_searched() {
    for filler in [" ".repeat(32 << 10), ";".repeat(1_000)] {
        assert!(Header::of(&format!("{filler}export const meta = {{}}")).is_err());
        assert!(Header::of(&format!("export const meta = {{}}{filler}")).is_ok());
    }
    let huge = tempfile::NamedTempFile::new().unwrap();
    huge.as_file().set_len(Workflow::MAX_FILE_BYTES + 1).unwrap();
    assert_eq!(Workflow::read_file(huge.path()), Err("it is larger than 512 KiB".into()));
}

#[test]
fn every_bundled_script_is_listed_with_a_description() {
    assert_eq!(BUNDLED.iter().filter(|it| !it.description.is_empty()).count(), BUNDLED_FILES.len());
}

#[test]
fn a_projects_file_takes_a_name_only_by_approval_and_keeps_it_when_it_changes() {
    let dir = tempfile::tempdir().unwrap();
    let (home, cwd) = (dir.path().join("home"), dir.path().join("project"));
    let save = |folder: PathBuf, body: &str| {
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("a.JS"), format!("export const meta = {{}}\n{body}")).unwrap();
    };
    save(home.join("workflows"), "own");
    save(cwd.join(".coddy/workflows"), "first");
    let config = Config { home: Home { dir: home, user: None }, ..Config::default() };
    let standing = || {
        let all = Workflows::load(&config, &cwd);
        let found = all.get("A").unwrap();
        (found.scope, all.approve(found).is_ok())
    };
    assert_eq!(standing(), (Scope::User, true));

    let all = Workflows::load(&config, &cwd);
    let digest = &all.foremost("a").unwrap().digest;
    all.approvals.store().grant(all.approvals.workspace(), "a", digest, []).unwrap();
    assert_eq!(standing(), (Scope::Project, true));

    save(cwd.join(".coddy/workflows"), "second");
    assert_eq!(standing(), (Scope::Project, false));
}
