//! The events around the end of a test's body.

use std::collections::VecDeque;
use std::time::Duration;

/// How many events are shown up to the end of the body.
pub(crate) const EVENTS: usize = 8;
/// How many are shown after it.
const LATER_EVENTS: usize = 4;

/// Events from several sources, each with the real time since the test began.
#[derive(Debug, Default)]
pub(crate) struct Timeline {
    body_ended: Duration,
    events: Vec<(Duration, String)>,
    pub omitted_earlier: usize,
    pub omitted_later: usize,
}

/// The events that are near enough to be shown, and counts of the others.
struct Excerpt<T> {
    earlier: usize,
    events: VecDeque<(Duration, T)>,
    later: usize,
}

impl Timeline {
    pub fn around(body_ended: Duration) -> Self {
        Self {
            body_ended,
            ..Self::default()
        }
    }

    /// Adds events that are in order. Only those that may be shown are described.
    pub fn add<T>(
        &mut self,
        events: impl Iterator<Item = (Duration, T)>,
        describe: impl Fn(T) -> String,
    ) {
        let excerpt = self.excerpt(events);
        self.omitted_earlier += excerpt.earlier;
        self.omitted_later += excerpt.later;
        for (time, event) in excerpt.events {
            let place = self.events.partition_point(|(other, _)| *other <= time);
            self.events.insert(place, (time, describe(event)));
        }
    }

    pub(super) fn lines(&self) -> Vec<String> {
        let excerpt = self.excerpt(self.events.iter().cloned());

        let mut lines = Vec::new();
        let earlier = self.omitted_earlier + excerpt.earlier;
        if earlier > 0 {
            lines.push(format!("… {earlier} earlier"));
        }
        // The end of the body alone says nothing that the cause does not.
        if excerpt.events.len() > 1 {
            for (time, event) in excerpt.events {
                lines.push(format!("{:.3}s {event}", time.as_secs_f64()));
            }
        }
        let later = self.omitted_later + excerpt.later;
        if later > 0 {
            lines.push(format!("… {later} later"));
        }
        lines
    }

    fn excerpt<T>(&self, events: impl Iterator<Item = (Duration, T)>) -> Excerpt<T> {
        let mut events = events.peekable();
        let mut shown = VecDeque::new();
        let mut earlier = 0;
        while let Some(event) = events.next_if(|(time, _)| *time <= self.body_ended) {
            if shown.len() == EVENTS {
                shown.pop_front();
                earlier += 1;
            }
            shown.push_back(event);
        }
        shown.extend(events.by_ref().take(LATER_EVENTS));
        Excerpt {
            earlier,
            events: shown,
            later: events.count(),
        }
    }
}
