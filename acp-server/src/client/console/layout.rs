//! The rows of a frame. From the top: what is still being written, a waiting request, the status,
//! the tasks at work, the draft, and the footer or a menu.

use coddy_config::text::duration;
use ratatui::layout::Size;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::terminal::Frame;
use super::{Console, Next, rows, settings, task_rows, views};

pub fn frame(console: &mut Console, size: Size) -> Frame {
    let (width, height) = (size.width, usize::from(size.height));
    let rings = console.asks.take_news();
    if !console.views.is_empty() {
        console.asks.hide();
        let notice = notice(console).or_else(|| {
            let asker = console.asks.asker()?;
            Some(format!("{asker} waits for your answer. Ctrl-T goes there").yellow().bold())
        });
        let notice = rows::wrap(&Vec::from_iter(notice.map(Line::from)), width);
        return Frame { rings, ..Frame::whole_screen(views::rows(console, size, notice)) };
    }
    let mut finished = std::mem::take(&mut console.scrollback);
    // A replay is printed when it is whole, under its heading.
    if !console.is_opening {
        finished.extend(console.chat.transcript.take_finished(height / 2));
    }
    let mut live = foot(console, size);
    let room = height.saturating_sub(live.len());
    if console.picker.is_none() {
        let asked = console.asks.rows(width, room, console.chat.name(), &console.tasks);
        live.splice(..0, asked);
    }
    if !console.is_opening {
        let room = height.saturating_sub(live.len() + 1);
        let mut open = console.chat.transcript.open_rows(width, room, false);
        open.push(Line::default());
        live.splice(..0, open);
    }
    live.drain(..live.len().saturating_sub(height));
    Frame { finished: rows::for_scrollback(&finished, width), live, is_whole_screen: false, rings }
}

/// Leaves all that was said in the scrollback, and nothing below it.
pub fn last_frame(console: &mut Console, size: Size) -> Frame {
    let mut finished = std::mem::take(&mut console.scrollback);
    console.chat.transcript.end_text();
    finished.extend(console.chat.transcript.take_finished(0));
    finished.push(Line::default());
    Frame { finished: rows::for_scrollback(&finished, size.width), ..Frame::default() }
}

fn foot(console: &mut Console, Size { width, height }: Size) -> Vec<Line<'static>> {
    let most = usize::from(height / 4).max(1);
    let mut rows = rows::wrap(&Vec::from_iter(status(console)), width);
    if console.asks.is_empty() {
        rows.extend(task_rows::at_work(&console.tasks, console.chat.name(), most));
    }
    let rule = Line::from("─".repeat(width.into()));
    let rule = if console.draft.is_command() { rule.magenta() } else { rule.dim() };
    rows.push(rule.clone());
    if let Some(picker) = &console.picker {
        rows.extend(picker.rows(most * 2));
        return rows;
    }
    rows.extend(console.draft.rows(width, most));
    rows.push(rule);
    let menu = console.menu.rows(most + 2);
    rows.extend(if menu.is_empty() { vec![footer(console)] } else { menu });
    rows
}

/// What must be seen, whatever is on the screen.
fn notice(console: &Console) -> Option<Span<'static>> {
    if let Some(confirmation) = &console.confirmation {
        Some(format!("{} (y/n)", confirmation.question).yellow().bold())
    } else if console.is_cut_off {
        Some("The connection to the host is lost. Reconnecting…".red().bold())
    } else {
        console.remark.clone().map(Stylize::yellow)
    }
}

fn status(console: &Console) -> Option<Line<'static>> {
    if let Some(notice) = notice(console) {
        return Some(notice.into());
    }
    if let Some(asker) = console.asks.asker().filter(|_| console.next != Next::QuitAtInterrupt) {
        return Some(format!("{asker} waits for your answer").yellow().into());
    }
    let began = console.turn_began();
    let doing = match console.chat.transcript.activity() {
        _ if console.next == Next::QuitAtInterrupt => Some("Press Ctrl-C again to quit".into()),
        _ if console.is_opening && console.picker.is_none() => Some("Opening a session".into()),
        activity => activity.or(began.map(|_| "Working")).map(str::to_owned),
    };
    let counted = |count: usize, what: &str| (count > 0).then(|| format!("{count} {what}"));
    let parts = [
        doing,
        began.map(|began| began.elapsed()).filter(|time| time.as_secs() > 0).map(duration),
        began.map(|_| "Esc stops".into()),
        counted(console.tasks.at_work(), "at work (Ctrl-T)"),
        counted(console.tasks.to_land(console.chat.name()), "to land (/landing)"),
        counted(console.queue.len(), "queued"),
    ];
    let parts = Vec::from_iter(parts.into_iter().flatten());
    (!parts.is_empty()).then(|| parts.join(" · ").yellow().into())
}

/// The permission mode comes first, so that a narrow screen never cuts it off.
fn footer(console: &Console) -> Line<'static> {
    let chat = &console.chat;
    let permissions = settings::current(chat, "permission_mode").map(|mode| {
        let text = format!("permissions: {mode}");
        match mode {
            "ask" => text.dim(),
            "bypass" => text.red(),
            _ => text.yellow(),
        }
    });
    let mode = settings::current(chat, "mode").map(str::to_owned);
    let cost = chat.usage.map(|usage| match usage.cost {
        Some(dollars) => format!("${dollars:.2}"),
        None => usage.to_string(),
    });
    let parts = [
        permissions,
        mode.map(|mode| if mode == "agent" { mode.dim() } else { mode.cyan() }),
        settings::current(chat, "model").map(|model| model.to_owned().dim()),
        cost.map(Stylize::dim),
        chat.context_percent.map(|percent| format!("{percent}% of context").dim()),
        Some(console.host.clone().unwrap_or_else(|| console.cwd.display().to_string()).dim()),
    ];
    rows::dotted(parts.into_iter().flatten())
}
