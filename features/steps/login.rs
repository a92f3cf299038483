//! An editor that runs the agent's login in a terminal.

use std::path::Path;

use cucumber::when;
use serde_json::{Value, json};

use crate::kit::console::Console;
use crate::kit::matching::items;
use crate::kit::sandbox::CODDY;
use crate::kit::world::World;

fn words(list: &Value) -> Vec<String> {
    items(list).iter().map(|word| word.as_str().unwrap().to_owned()).collect()
}

/// ACP adds the method's arguments to the agent's. The older form is a whole command, which gets
/// none of the agent's variables.
#[when("the editor opens the login in a terminal")]
async fn open(world: &mut World) {
    let greeting = json!({"protocolVersion": 1, "clientCapabilities": world.capabilities});
    world.call("initialize", greeting).await;
    let method = world.response["result"]["authMethods"][0].clone();
    let agents_variables = world.sandbox.variables.clone();
    let flags = if method["type"] == "terminal" {
        [vec!["acp".to_owned()], words(&method["args"])].concat()
    } else {
        let task = &method["_meta"]["terminal-auth"];
        assert_eq!(task["command"], json!(Path::new(CODDY).canonicalize().unwrap()));
        world.sandbox.variables = serde_json::from_value(task["env"].clone()).unwrap();
        // Without the address, the key would go to the vendor.
        assert_eq!(task["env"]["ANTHROPIC_BASE_URL"], json!(world.model.url));
        words(&task["args"])
    };
    world.console = Some(Console::start(&world.sandbox, &flags));
    world.sandbox.variables = agents_variables;
}
