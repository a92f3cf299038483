//! Files that hold passwords and keys, known by their name or by how they begin.

use std::io::Read;
use std::path::Path;

use coddy_config::text::is_listed;
use memchr::memmem;

use crate::target;

/// How much of a file is looked at for a key.
const HEAD_BYTES: u64 = 8 * 1024;

const NAMES: &str = ".envrc .dev.vars .netrc _netrc .pgpass .my.cnf .pypirc .htpasswd .s3cfg .boto \
                     .git-credentials .vault-token .vault_pass .dockercfg .secrets kubeconfig \
                     master.key credentials credentials.json .credentials.json credentials.toml \
                     secrets.json secrets.toml secrets.yaml secrets.yml terraform.tfvars \
                     terraform.tfstate.backup id_rsa id_dsa id_ecdsa id_ed25519";
const EXTENSIONS: &str = "env p12 pfx jks keystore ppk kdbx tfstate";
/// Secret only in their usual folder.
const PLACES: [&str; 4] =
    [".kube/config", ".docker/config.json", "gh/hosts.yml", ".codex/auth.json"];
/// A part of a name which says that the file is meant to be shared.
const SHARED: &str = "example examples sample samples template tmpl tpl dist defaults schema pub";
/// `.env.ts` is a program that reads the secrets, and `.env.md` describes them.
const SOURCES: &str = "js mjs cjs ts py rb go rs php md";
/// The extensions under which private keys are kept, beside none at all.
const KEY_EXTENSIONS: &str = "pem key priv private p8 asc json bak old";
/// Often committed with harmless settings, and secret only with a login.
const SETTINGS: &str = ".npmrc .yarnrc .yarnrc.yml";

/// Whether `path` is a file that is there and holds secrets. If it is a link, its own name counts.
pub fn is_secret(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let extension = name.rsplit_once('.').map(|(_, extension)| extension);
    let is_dotenv = [".env.", ".env-", ".env_"].iter().any(|start| name.starts_with(start));
    let is_named_so = is_listed(NAMES, &name)
        || extension.is_some_and(|it| is_listed(EXTENSIONS, it))
        || is_dotenv && !extension.is_some_and(|it| is_listed(SOURCES, it))
        || PLACES.iter().any(|place| path.ends_with(place));
    let is_shared = || name.split(['.', '-', '_']).any(|part| is_listed(SHARED, part));
    if is_named_so {
        !is_shared() && path.is_file()
    } else if is_listed(SETTINGS, &name) {
        head(path).is_some_and(|head| holds_login(&head))
    } else {
        extension.is_none_or(|it| is_listed(KEY_EXTENSIONS, it))
            && head(path).is_some_and(|head| holds_private_key(&head))
            && !is_shared()
    }
}

fn head(path: &Path) -> Option<Vec<u8>> {
    // Opening a device can have effects.
    let file = path.is_file().then(|| target::open(path))?.ok()?;
    let mut head = Vec::with_capacity(HEAD_BYTES as usize);
    file.take(HEAD_BYTES).read_to_end(&mut head).ok().map(|_| head)
}

/// The mark must end its line, also inside a JSON string, unlike in a script that looks for it.
fn holds_private_key(head: &[u8]) -> bool {
    ["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----"].iter().any(|mark| {
        memmem::find_iter(head, mark).any(|at| {
            matches!(head[at + mark.len()..], [b'\r' | b'\n', ..] | [b'\\', b'r' | b'n', ..])
        })
    })
}

/// A reference to a variable gives nothing away.
fn holds_login(head: &[u8]) -> bool {
    String::from_utf8_lossy(head).to_ascii_lowercase().lines().any(|line| {
        ["_auth", "_password", "npmauth"].iter().any(|key| line.contains(key))
            && !line.contains("${")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_what_is_meant_to_be_shared() {
        let dir = tempfile::tempdir().unwrap();
        let key = "-----BEGIN PRIVATE KEY-----\r\nmade-up";
        for (name, content, expected) in [
            (".env", "", true),
            (".ENV.Local", "", true),
            ("prod.env", "", true),
            ("id_ed25519", "", true),
            ("deploy", key, true),
            ("tls.pem", key, true),
            ("account.json", r#"{"private_key": "-----BEGIN PRIVATE KEY-----\nmade-up"}"#, true),
            (".npmrc", "//host/:_authToken=made-up", true),
            (".npmrc", "//host/:_authToken=${TOKEN}", false),
            ("tls.pem", "-----BEGIN CERTIFICATE-----\n", false),
            ("check", "grep 'BEGIN PRIVATE KEY-----' *", false),
            (".env.local.example", "", false),
            ("sample.env", "", false),
            (".env.d.ts", "", false),
            ("id_ed25519.pub", "", false),
            ("credentials.rs", "", false),
        ] {
            std::fs::write(dir.path().join(name), content).unwrap();
            assert_eq!(is_secret(&dir.path().join(name)), expected, "{name}");
        }
        // Python's environments often have this name.
        std::fs::create_dir_all(dir.path().join("app/.env")).unwrap();
        assert!(!is_secret(&dir.path().join("app/.env")));
    }
}
