//! A host, and a laptop that shares no folder and no settings with it.

use cucumber::gherkin::Step;
use cucumber::{given, when};

use crate::kit::editor::Editor;
use crate::kit::host::Host;
use crate::kit::world::{Exit, World};

#[given(regex = r"^a host(?: started with (.+))?$")]
async fn start(world: &mut World, flags: String) {
    world.host = Some(Host::start(&world.sandbox, world.words(&flags)).await);
}

#[when(regex = r"^the host gets SIG(TERM|KILL)$")]
async fn stop(world: &mut World, signal: String) {
    world.exit = Some(world.host.as_mut().expect("a host").stop(&signal, &world.sandbox).await);
}

#[when("the host starts again")]
async fn restart(world: &mut World) {
    world.host.as_mut().expect("a host").restart(&world.sandbox).await;
}

/// A host has started what is due by the time that it answers or stops.
#[when("a second host has started and stopped")]
async fn second_host(world: &mut World) {
    let mut second = Host::start(&world.sandbox, vec!["--scheduler".into()]).await;
    assert_eq!(second.finish(&world.sandbox).await, None);
}

#[when(regex = r"^the laptop runs:(.*)$")]
async fn run_on_laptop(world: &mut World, rest: String, #[step] step: &Step) {
    world.laptop();
    let line = world.block(&rest, step);
    world.exit = Some(Exit::of_shell(world.laptop(), &line).await);
}

#[given(regex = r"^an editor on the laptop starts coddy acp(.*)$")]
async fn start_on_laptop(world: &mut World, flags: String) {
    let flags = world.words(&flags);
    let editor = Editor::start(world.laptop(), &flags);
    world.greet(editor, false).await;
}
