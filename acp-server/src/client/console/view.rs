//! The screen, from the top: the conversation, the status, the children, the draft, the footer.

use agent_client_protocol_schema::v1::{SessionConfigKind, SessionInfo};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, Borders, Clear, List};

use super::{Console, Leaving, Picker, rows};

impl Console {
    pub(super) fn draw(&mut self, frame: &mut Frame) {
        let screen = frame.area();
        let most = usize::from(screen.height / 4).max(1);
        let chat = self.chat.id.as_ref().map(ToString::to_string).unwrap_or_default();
        let mut tree = self.children.tree(&chat, most + 1);
        if tree.len() > most {
            tree[most] = "… and more: /tasks".dim().into();
        }
        let draft_rows =
            |line: &String| Span::raw(line).width() / usize::from(screen.width.max(1)) + 1;
        let draft_rows: usize = self.input.area.lines().iter().take(most).map(draft_rows).sum();
        let [conversation, status, children, draft, footer] = Layout::vertical([
            Fill(1),
            Length(1),
            Length(tree.len() as u16),
            Length(draft_rows.min(most) as u16 + 2),
            Length(1),
        ])
        .areas(screen);

        let in_sight = self.chat.transcript.rows_in_sight(conversation.width, conversation.height);
        frame.render_widget(Text::from(in_sight), conversation);
        frame.render_widget(self.status(), status);
        frame.render_widget(tree.iter().map(rows::single).collect::<Text>(), children);
        let rules =
            Block::new().borders(Borders::TOP | Borders::BOTTOM).border_style(Style::new().dim());
        frame.render_widget(&self.input.area, rules.inner(draft));
        frame.render_widget(rules, draft);
        frame.render_widget(self.footer(), footer);

        let waiting = self.modals.len().saturating_sub(1);
        if let Some(modal) = self.modals.front_mut() {
            let mut remark = String::new();
            if self.children.chat_of(&modal.request.session_id.0) != chat {
                remark += " from a session that is not on the screen ";
            }
            if waiting > 0 {
                remark += &format!(" {waiting} more waiting ");
            }
            modal.draw(frame, conversation, &remark);
        } else if let Some(picker) = &mut self.picker {
            picker.draw(frame, conversation);
        }
    }

    fn status(&self) -> Line<'static> {
        let doing = match self.chat.transcript.activity() {
            _ if self.leaving != Leaving::No => Some("Press Ctrl-C again to quit"),
            _ if !self.modals.is_empty() => Some("Waiting for your answer"),
            _ if self.is_opening => Some("Opening a session"),
            None if self.is_in_turn() => Some("Working"),
            activity => activity,
        };
        let counted = |count: usize, what: &str| (count > 0).then(|| format!("{count} {what}"));
        let parts = [
            doing.map(str::to_owned),
            self.is_in_turn().then(|| "Esc stops".into()),
            counted(self.children.len(), "at work"),
            counted(self.queue.len(), "queued"),
            counted(self.chat.transcript.scroll.rows_below(), "rows below"),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ").yellow().into()
    }

    /// The permission mode comes first, so that a narrow screen never cuts it off.
    fn footer(&self) -> Line<'static> {
        let setting = |id: &str| {
            let picker = self.chat.settings.iter().find(|picker| &*picker.id.0 == id)?;
            let SessionConfigKind::Select(select) = &picker.kind else { return None };
            Some(select.current_value.to_string())
        };
        let parts = [
            setting("permission_mode").map(|mode| format!("permissions: {mode}")),
            setting("mode"),
            setting("model"),
            self.chat.context_percent.map(|percent| format!("{percent}% of context")),
            Some(self.place.clone()),
        ];
        rows::single(&parts.into_iter().flatten().collect::<Vec<_>>().join(" · ").dim().into())
    }
}

impl Picker {
    fn draw(&mut self, frame: &mut Frame, area: Rect) {
        let line = |session: &SessionInfo| {
            let day = format!("{:.10}  ", session.updated_at.as_deref().unwrap_or_default());
            let title = session.title.as_deref().unwrap_or(&session.session_id.0);
            rows::single(&Line::from(vec![day.dim(), title.into()]))
        };
        let list = List::new(self.sessions.iter().map(line))
            .block(Block::bordered().title(" Resume a session: ↑ ↓, Enter, or Esc "))
            .highlight_symbol("❯ ")
            .highlight_style(Style::new().reversed());
        frame.render_widget(Clear, area);
        frame.render_stateful_widget(list, area, &mut self.list);
    }
}
