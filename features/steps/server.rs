//! What the model's server takes and refuses, whatever the model would have said.

use cucumber::{given, then, when};

use crate::kit::model::{Aversion, Minds};
use crate::kit::world::World;

#[given(
    regex = r#"^the server refuses requests that hold ("(?:[^"\\]|\\.)*"|'[^']*') with (\d+) (.+)$"#
)]
#[when(
    regex = r#"^the server refuses requests that hold ("(?:[^"\\]|\\.)*"|'[^']*') with (\d+) (.+)$"#
)]
async fn refuses_text(world: &mut World, text: String, code: u16, message: String) {
    refuse(world, Minds::Text(world.phrase(&text)), code, &message).await;
}

#[given(regex = r"^the server refuses requests over (\d+) bytes with (\d+) (.+)$")]
#[when(regex = r"^the server refuses requests over (\d+) bytes with (\d+) (.+)$")]
async fn refuses_size(world: &mut World, bytes: usize, code: u16, message: String) {
    refuse(world, Minds::MoreBytesThan(bytes), code, &message).await;
}

async fn refuse(world: &World, minds: Minds, code: u16, message: &str) {
    world.end_of_turn().await;
    let aversion = Aversion { minds, code, message: world.phrase(message) };
    world.model.state.send_modify(|state| state.aversions.push(aversion));
}

#[given("the server takes every request again")]
#[when("the server takes every request again")]
async fn relents(world: &mut World) {
    world.end_of_turn().await;
    world.model.state.send_modify(|state| state.aversions.clear());
}

#[then(regex = r"^the server has refused (\d+) requests?$")]
async fn refused(world: &mut World, count: usize) {
    world.end_of_turn().await;
    assert_eq!(world.model.state.borrow().refused, count);
}
