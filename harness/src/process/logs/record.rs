//! One event.

use std::fmt::{self, Debug, Display};

use tracing_core::field::{Field, Visit};
use tracing_core::{Event, Level};

/// One `tracing` or `log` event, from [`Logs`](crate::Logs).
///
/// It displays as `WARN shop::cart: the cart is full items=20`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogRecord {
    level: Level,
    target: String,
    message: String,
    fields: Vec<(&'static str, String)>,
}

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

    /// The text of a field. That of a string has no quotes.
    #[must_use]
    pub fn field(&self, name: &str) -> Option<&str> {
        let (_, value) = self.fields().find(|(other, _)| *other == name)?;
        Some(value)
    }

    /// The name and text of each field but the message, in their order.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        self.fields
            .iter()
            .map(|(name, value)| (*name, value.as_str()))
    }

    /// Returns the bytes of its text.
    pub(super) fn size(&self) -> usize {
        let values = self.fields.iter().map(|(_, value)| value.len());
        self.target.len() + self.message.len() + values.sum::<usize>()
    }

    pub(super) fn new(level: Level, target: &str, message: String) -> Self {
        Self {
            level,
            target: target.to_owned(),
            message,
            fields: Vec::new(),
        }
    }

    pub(super) fn of_event(event: &Event<'_>) -> Self {
        let metadata = event.metadata();
        let mut record = Self::new(*metadata.level(), metadata.target(), String::new());
        event.record(&mut Filler(&mut record));
        record
    }
}

struct Filler<'a>(&'a mut LogRecord);

impl Visit for Filler<'_> {
    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "message" => value.clone_into(&mut self.0.message),
            // tracing-log carries a `log` record's origin in these.
            "log.target" => value.clone_into(&mut self.0.target),
            "log.module_path" | "log.file" | "log.line" => {}
            name => self.0.fields.push((name, value.to_owned())),
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

impl Display for LogRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}:", self.level, self.target)?;
        if !self.message.is_empty() {
            write!(f, " {}", self.message)?;
        }
        for (name, value) in &self.fields {
            write!(f, " {name}={value}")?;
        }
        Ok(())
    }
}
