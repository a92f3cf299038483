//! `linger`, a command that runs until it is killed, and a way to see that it was.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

use super::sandbox::{self, Sandbox};
use super::wait::within_deadline;

/// The command and its own child ignore SIGTERM and hold the FIFO `alive` open, so its end of file
/// means that both are gone. `loiter` is the same, but heeds SIGTERM.
pub struct Linger {
    alive: pipe::Receiver,
    /// Keeps `alive` from reading as ended before the command has opened it.
    placeholder: Option<File>,
    /// The command waits on this FIFO, so that it ends with the scenario if nothing killed it.
    _leash: File,
}

impl Linger {
    pub async fn install(sandbox: &Sandbox) -> Self {
        let [alive, leash] = ["alive", "leash"].map(|name| sandbox.bin.join(name));
        let _of_an_earlier_one = [&alive, &leash].map(fs::remove_file);
        let made = sandbox.command("mkfifo").args([&alive, &leash]).status().await.unwrap();
        assert!(made.success(), "mkfifo failed");
        for (name, trap) in [("linger", "trap '' TERM"), ("loiter", "")] {
            let script = sandbox.bin.join(name);
            let text =
                format!("#!/bin/sh\n{trap}\nexec 3>{alive:?}\ncat {leash:?} &\necho >&3\nwait\n");
            sandbox::write(&script, &text);
            fs::set_permissions(&script, Permissions::from_mode(0o755)).unwrap();
        }
        let hold = |fifo| File::options().read(true).write(true).open(fifo).unwrap();
        Self {
            placeholder: Some(hold(&alive)),
            _leash: hold(&leash),
            alive: pipe::OpenOptions::new().open_receiver(&alive).unwrap(),
        }
    }

    pub async fn started(&mut self) {
        within_deadline("linger to start", self.alive.read_u8()).await.unwrap();
    }

    pub async fn gone(&mut self) {
        self.placeholder = None;
        within_deadline("linger to end", self.alive.read_to_end(&mut Vec::new())).await.unwrap();
    }
}
