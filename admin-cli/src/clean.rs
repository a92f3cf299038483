//! `clean`: what takes room, and the removal of what holds no work.

use coddy_admin_api::{AdminClient, Stored};
use serde_json::json;

use crate::Context;
use crate::output::{Report, Tone};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Remove what can go
    #[arg(long, short)]
    yes: bool,
}

impl Arguments {
    pub(crate) async fn run(self, context: &Context, report: &mut Report) -> anyhow::Result<()> {
        let mut items = context.admin.clean(context.cwd.clone(), self.yes).await?;
        items.sort_by_key(|it| (it.stays.is_some(), std::cmp::Reverse(it.bytes)));
        report.show(&json!({"items": items, "removed": self.yes}), |_, report| {
            report.table(["WHAT", "SIZE", "WHERE", "STATE"], items.iter().map(|it| self.cells(it)));
            let going = Vec::from_iter(items.iter().filter(|it| it.stays.is_none()));
            let room = size(going.iter().map(|it| it.bytes).sum());
            report.line(match (going.is_empty(), self.yes) {
                (true, _) => Tone::Plain.of("There is nothing to remove."),
                (false, true) => Tone::Good.of(format!("Removed {room}.")),
                (false, false) => Tone::Notice.of(format!("`coddy clean --yes` removes {room}.")),
            });
        })
    }

    fn cells(&self, item: &Stored) -> [String; 4] {
        let state = match &item.stays {
            Some(why) => format!("stays: {why}"),
            None => if self.yes { "removed" } else { "can go" }.into(),
        };
        [item.kind.to_string(), size(item.bytes), item.path.display().to_string(), state]
    }
}

fn size(bytes: u64) -> String {
    match bytes {
        ..0x10_0000 => format!("{} KiB", bytes.div_ceil(1 << 10)),
        0x10_0000..0x4000_0000 => format!("{} MiB", bytes >> 20),
        _ => format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)),
    }
}
