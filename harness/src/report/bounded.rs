//! A list that cannot grow without bound.

const MOST_ITEMS: usize = 32;

/// The first few items, and a count of the others.
#[derive(Clone, Debug)]
pub(crate) struct Bounded<T> {
    pub items: Vec<T>,
    pub omitted: usize,
}

impl<T> Bounded<T> {
    pub fn push(&mut self, item: T) {
        if self.items.len() < MOST_ITEMS {
            self.items.push(item);
        } else {
            self.omitted += 1;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Counts the omitted items too.
    pub fn total(&self) -> usize {
        self.items.len() + self.omitted
    }
}

impl<T> Default for Bounded<T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            omitted: 0,
        }
    }
}
