use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use coddy_config::Config;
use proptest::prelude::*;

use super::*;
use crate::copy::Source;
use crate::git::{Git, Repository};
use crate::testing::{Fixture, seeded};

/// A sender, and a receiver in the same home.
struct Ends {
    fixture: Fixture,
    config: Arc<Config>,
    packer: Packer,
}

/// Counts the bytes that it sends, and fails after so many requests.
struct Direct {
    parcel: Arc<Parcel>,
    bytes: usize,
    requests_left: usize,
}

#[async_trait::async_trait]
impl Supplier for Direct {
    async fn fetch(&mut self, digests: Vec<String>, inbox: &mut Inbox) -> Result<(), String> {
        self.requests_left = self.requests_left.checked_sub(1).ok_or("cut")?;
        self.bytes += deliver(&self.parcel.store, &digests, inbox);
        Ok(())
    }

    async fn tell(&mut self, _: String) -> Result<(), String> {
        Ok(())
    }

    async fn gone(&mut self) -> String {
        std::future::pending().await
    }
}

fn deliver(store: &Store, digests: &[String], inbox: &mut Inbox) -> usize {
    let wanted = inbox.expect(digests).unwrap();
    let pieces = Vec::from_iter(store.batches(&wanted).flat_map(Result::unwrap));
    pieces.iter().for_each(|piece| inbox.take(piece).unwrap());
    assert!(inbox.is_complete());
    pieces.iter().map(|piece| piece.base64.len()).sum()
}

impl Ends {
    async fn new() -> Self {
        let path = std::env::var("PATH").unwrap();
        let fixture =
            Fixture::with("project", |it| it.env = [("PATH", path)].into_iter().collect());
        let config = fixture.context.config.clone();
        let git = Git::at(&fixture.path(""), &config);
        git.run(&["init", "-q"]).await.unwrap();
        let commit = "-c user.name=a -c user.email=a@b commit -q --allow-empty -m start";
        git.run(&Vec::from_iter(commit.split(' '))).await.unwrap();
        Self { fixture, config, packer: Packer::default() }
    }

    async fn pack(&self) -> Arc<Parcel> {
        let root = self.fixture.path("");
        let source = async {
            Ok(Source::checkout(
                Repository::around(&root, &self.config).await?,
                Arc::new(|_| false),
            ))
        };
        self.packer
            .pack(
                (&root, &coddy_store::SessionId::mint(), std::time::Instant::now()),
                source,
                &self.config,
            )
            .await
            .unwrap()
    }

    async fn send(&self, requests_left: usize) -> Result<(Depot, usize), String> {
        let mut direct = Direct { parcel: self.pack().await, bytes: 0, requests_left };
        let label = direct.parcel.label(None);
        let depot =
            Depot::prepare(&self.fixture.path(""), &label, &mut direct, &self.config).await?;
        Ok((depot, direct.bytes))
    }
}

fn tree(root: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let content = |name: PathBuf| {
        let path = root.join(&name);
        let link =
            fs::read_link(&path).map(|it| [b"-> ", it.as_os_str().as_encoded_bytes()].concat());
        (name, link.or_else(|_| fs::read(path)).unwrap())
    };
    crate::git::Listing::walking(root).untracked.into_iter().map(content).collect()
}

#[tokio::test]
async fn only_a_few_children_of_a_project_are_set_up_at_once() {
    let ends = Ends::new().await;
    drop(ends.send(9).await.unwrap());
    let (project, parcel) = (ends.fixture.path(""), ends.pack().await);
    let prepare = || async {
        let mut direct = Direct { parcel: parcel.clone(), bytes: 0, requests_left: 0 };
        Depot::prepare(&project, &parcel.label(None), &mut direct, &ends.config).await
    };
    let mut held = Vec::new();
    for _ in 0..depot::MAX_AT_ONCE {
        held.push(prepare().await.unwrap());
    }
    let mut next = std::pin::pin!(prepare());
    let mut context = std::task::Context::from_waker(std::task::Waker::noop());
    assert!(next.as_mut().poll(&mut context).is_pending());
    held.pop();
    next.await.unwrap();
}

#[tokio::test]
async fn only_what_the_other_end_lacks_is_sent() {
    let ends = Ends::new().await;
    (0..500).for_each(|n| _ = ends.fixture.file(&format!("src/{n}.txt"), format!("{n}")));
    let large = Vec::from_iter((0..300_000_u32).map(|n| (n % 251) as u8));
    ends.fixture.file("large", &large);
    assert!(ends.send(9).await.unwrap().1 > 400_000);
    assert_eq!(ends.send(0).await.unwrap().1, 0);

    fs::rename(ends.fixture.path("large"), ends.fixture.path("src/moved")).unwrap();
    ends.fixture.file("src/7.txt", "changed");
    let (depot, bytes) = ends.send(9).await.unwrap();
    assert!(bytes < 16_000, "{bytes}");
    assert!(tree(&depot.checkout) == tree(&ends.fixture.path("")));
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 12, ..seeded() })]

    #[test]
    fn the_checkout_follows_any_changes_wherever_a_transfer_is_cut(
        rounds in prop::collection::vec((prop::collection::vec(("[ab](/[ab]){0,2}", 0..5_u8), 1..5), 0..4_usize), 1..5)
    ) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            let ends = Ends::new().await;
            let ours = crate::snapshot::Tree::at(&ends.fixture.path("")).unwrap();
            for (edits, requests) in rounds {
                for (name, deed) in edits {
                    ours.make_folder(Path::new(&name).parent().unwrap()).unwrap();
                    crate::snapshot::remove(&ends.fixture.path(&name)).unwrap();
                    match deed {
                        0 => {}
                        1 => ends.fixture.link(&name, "b"),
                        n => _ = ends.fixture.file(&name, [n]),
                    }
                }
                drop(ends.send(requests).await);
                let (depot, _) = ends.send(9).await.unwrap();
                assert_eq!(tree(&depot.checkout), tree(&ours.root));
                let status = Git::at(&depot.checkout, &ends.config).run(&["status", "--porcelain"]).await;
                assert_eq!(status.unwrap(), "");
            }
        });
    }
}

#[tokio::test]
async fn work_that_no_tree_could_hold_is_refused() {
    let ends = Ends::new().await;
    ends.fixture.file("a.txt", "one");
    ends.fixture.link("out", "/etc");
    let parcel = ends.pack().await;
    let digest = parcel.store.keep(b"two").unwrap();
    let mut inbox = Inbox::new(ends.fixture.user.join("inbox")).unwrap();
    deliver(&parcel.store, std::slice::from_ref(&digest), &mut inbox);
    let changes = |names: &[&str]| {
        let revision = |name: &&str| Revision {
            path: Path::new(name).into(),
            file: Some((FileKind::File, digest.clone())),
        };
        parcel.changes(&Vec::from_iter(names.iter().map(revision)), &inbox)
    };
    for names in [
        &["../x"][..],
        &["/x"],
        &[".git/hooks/x"],
        &["out/passwd"],
        &["New", "new/x"],
        &["a\0b"],
        &["b/", "b/c"],
        &["b//c", "b/c/d"],
    ] {
        assert!(changes(names).is_err(), "{names:?}");
    }
    // The earlier side is what was sent, not what is there by now.
    ends.fixture.file("a.txt", "later");
    assert!(changes(&["a.txt"]).unwrap().patch().contains("-one"));
}

#[test]
fn only_what_was_asked_for_and_fits_its_digest_is_taken() {
    let fixture = Fixture::new();
    let mut inbox = Inbox::new(fixture.path("inbox")).unwrap();
    let piece = Piece { base64: "dHdv".into(), is_last: true };
    assert_eq!(inbox.take(&piece).unwrap_err().to_string(), "more came than was asked for");
    assert!(inbox.expect(&["../../x".to_owned()]).is_err());
    inbox.expect(&[coddy_store::digest(b"one")]).unwrap();
    assert_eq!(inbox.take(&piece).unwrap_err().to_string(), "a file arrived damaged");
}
