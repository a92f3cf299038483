//! A person at the console: its keyboard and its screen.

use cucumber::{given, then, when};

use crate::kit::console::{Console, Past};
use crate::kit::matching::fits;
use crate::kit::world::{Exit, World};

fn console(world: &mut World) -> &mut Console {
    world.console.as_mut().expect("a console")
}

/// A remote one runs on the laptop, against the scenario's host.
#[given(regex = r"^a (remote |)console(?: started with (.+))?$")]
#[when(regex = r"^a (remote |)console starts(?: with (.+))?$")]
async fn start(world: &mut World, remote: String, flags: String) {
    let console = if remote.is_empty() {
        Console::start(&world.sandbox, &world.words(&flags))
    } else {
        let flags = world.words(&format!("--remote {{host}} --remote-token {{token}} {flags}"));
        Console::start(world.laptop(), &flags)
    };
    console.until("a first frame or an error", |screen| !screen.trim().is_empty()).await;
    world.console = Some(console);
}

#[given("a remote console behind a proxy")]
async fn start_behind_proxy(world: &mut World) {
    let flags = world.remote_flags(true);
    start(world, String::new(), flags).await;
}

/// To send is to type and press Enter.
#[when(regex = r#"^the console user (types|sends|pastes) (["'].*)$"#)]
async fn write(world: &mut World, how: String, text: String) {
    let text = world.phrase(&text);
    let keys = match how.as_str() {
        "sends" => format!("{text}\r"),
        "pastes" => format!("\x1b[200~{text}\x1b[201~"),
        _ => text,
    };
    console(world).send(&keys).await;
}

#[when(regex = r"^the console user presses (.+)$")]
async fn press(world: &mut World, names: String) {
    let keys = names.split(", ").map(|name| match name {
        "Enter" => "\r",
        "Esc" => "\x1b",
        "Up" => "\x1b[A",
        "Down" => "\x1b[B",
        "End" => "\x1b[F",
        "PgUp" => "\x1b[5~",
        "Tab" => "\t",
        "Shift-Tab" => "\x1b[Z",
        "Backspace" => "\x7f",
        "Alt-M" => "\x1bm",
        "Ctrl-C" => "\x03",
        "Ctrl-D" => "\x04",
        "Ctrl-G" => "\x07",
        "Ctrl-J" => "\n",
        "Ctrl-O" => "\x0f",
        "Ctrl-R" => "\x12",
        "Ctrl-T" => "\x14",
        "Ctrl-V" => "\x16",
        _ => panic!("no key is named {name}"),
    });
    console(world).send(&keys.collect::<String>()).await;
}

/// Waits until a prompt takes keys. The first choice allows and the last rejects.
#[when(regex = r"^the console user chooses (Allow|Reject)$")]
async fn choose(world: &mut World, choice: String) {
    let console = console(world);
    let is_ready = |screen: &str| screen.contains("Choose with") && !screen.contains('❯');
    console.until("a prompt that takes keys", is_ready).await;
    console.send(if choice == "Allow" { "\x1b[B" } else { "\x1b[A" }).await;
    console.until("the choice", |screen| screen.contains(&format!("❯ {choice}"))).await;
    console.send("\r").await;
}

#[when(regex = r#"^the console (shows|no longer shows) (["'].*)$"#)]
#[then(regex = r#"^the console (shows|no longer shows) (["'].*)$"#)]
async fn shows(world: &mut World, verb: String, quoted: String) {
    let (phrases, is_wanted) = (world.phrases(&quoted), verb == "shows");
    let passes = |screen: &str| {
        phrases.iter().all(|phrase| fits(screen, &format!("*{phrase}*")) == is_wanted)
    };
    console(world).until(&format!("“{verb} {quoted}”"), passes).await;
}

/// The scrollback and the screen below it, as a person would copy them.
#[then(regex = r#"^the terminal holds (["'].*) once$"#)]
async fn holds_once(world: &mut World, quoted: String) {
    let phrases = world.phrases(&quoted);
    let passes = |past: &Past, screen: &str| {
        let all = past.scrollback.clone() + screen;
        phrases.iter().all(|phrase| all.matches(phrase.as_str()).count() == 1)
    };
    console(world).until_all(&format!("{quoted} once"), passes).await;
}

#[then(regex = r"^the terminal has rung (\d+) times?$")]
async fn has_rung(world: &mut World, times: usize) {
    console(world).until_all("the bell", |past, _| past.bells == times).await;
}

#[when(regex = r"^the console is resized to (\d+)x(\d+)$")]
fn resize(world: &mut World, columns: u16, rows: u16) {
    console(world).resize(columns, rows);
}

#[when(regex = r"^the console gets SIG(TERM|HUP|INT)$")]
async fn stop(world: &mut World, signal: String) {
    let line = format!("kill -{signal} {}", console(world).process.id().unwrap());
    assert_eq!(Exit::of_shell(&world.sandbox, &line).await.status, Some(0));
}

/// What is left on the screen becomes `stdout`.
#[when("the console exits and restores the terminal")]
#[then("the console exits and restores the terminal")]
async fn exits(world: &mut World) {
    world.exit = Some(console(world).exit().await);
}
