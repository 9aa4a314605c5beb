//! One event.

use std::fmt::{self, Debug, Display};

use tracing_core::field::{Field, Visit};
use tracing_core::{Event, Level};

/// One `tracing` or `log` event, from [`Logs`](crate::Logs).
///
/// It displays as `WARN shop::cart: the cart is full items=20`. With `{:#}` the fields of its spans follow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogRecord {
    level: Level,
    target: String,
    message: String,
    fields: Fields,
    span_fields: Fields,
}

/// The name and text of each field.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Fields(pub Vec<(&'static str, String)>);

impl LogRecord {
    /// Its level. The type is the one that `tracing` has as `Level`.
    #[must_use]
    pub fn level(&self) -> Level {
        self.level
    }

    /// Its target, which by default is the path of its module.
    #[must_use]
    pub fn target(&self) -> &str {
        &self.target
    }

    /// Its message, which may be empty.
    #[must_use]
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The text of a field, its own or else that of the nearest span around it. That of a string has no quotes.
    #[must_use]
    pub fn field(&self, name: &str) -> Option<&str> {
        let (_, value) = self.fields().find(|(other, _)| *other == name)?;
        Some(value)
    }

    /// The name and text of each field but the message: its own, and then those of the spans around it,
    /// from the innermost on.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.fields.0.iter().chain(&self.span_fields.0);
        all.map(|(name, value)| (*name, value.as_str()))
    }

    /// Returns the bytes of its text.
    pub(super) fn size(&self) -> usize {
        let values = self.fields().map(|(_, value)| value.len());
        self.target.len() + self.message.len() + values.sum::<usize>()
    }

    pub(super) fn new(level: Level, target: &str, message: String) -> Self {
        Self {
            level,
            target: target.to_owned(),
            message,
            fields: Fields::default(),
            span_fields: Fields::default(),
        }
    }

    pub(super) fn of_event(event: &Event<'_>) -> Self {
        let metadata = event.metadata();
        let mut record = Self::new(*metadata.level(), metadata.target(), String::new());
        let mut fields = Fields::default();
        event.record(&mut fields);
        for (name, value) in fields.0 {
            match name {
                "message" => record.message = value,
                // tracing-log carries a `log` record's origin in these.
                "log.target" => record.target = value,
                "log.module_path" | "log.file" | "log.line" => {}
                _ => record.fields.0.push((name, value)),
            }
        }
        record
    }

    pub(super) fn in_spans(self, span_fields: Fields) -> Self {
        Self {
            span_fields,
            ..self
        }
    }
}

impl Fields {
    pub fn update(&mut self, newer: Self) {
        for (name, value) in newer.0 {
            self.0.retain(|(other, _)| *other != name);
            self.0.push((name, value));
        }
    }
}

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.push((field.name(), value.to_owned()));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.0.push((field.name(), format!("{value:?}")));
    }
}

impl Display for LogRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}:", self.level, self.target)?;
        if !self.message.is_empty() {
            write!(f, " {}", self.message)?;
        }
        let shown = if f.alternate() {
            usize::MAX
        } else {
            self.fields.0.len()
        };
        for (name, value) in self.fields().take(shown) {
            write!(f, " {name}={value}")?;
        }
        Ok(())
    }
}
