//! Waits for a file to hold JSON.

use std::fmt;
use std::marker::PhantomData;
use std::path::Path;

use serde_core::de::DeserializeOwned;
use serde_json::Value;

use super::Wait;
use super::content::{Content, ContentTest};
use super::file::Target;
use crate::{json, text};

/// Waits until the file parses as JSON, and gives the value.
///
/// A byte order mark, UTF-16 and any line endings are read alike.
///
/// ```test_harness
/// use session_test::prelude::*;
///
/// #[session_test]
/// async fn saves_its_ports(project: ProjectDir) -> anyhow::Result<()> {
///     let path = project.write("ports.json", "[80, 443]");
///
///     assert_eq!(wait_for_json(&path).await?[0], 80);
///     let ports = wait_for_json(&path).typed::<Vec<u16>>().matching(|ports| ports.len() == 2).await?;
///     assert_eq!(ports, [80, 443]);
///     Ok(())
/// }
/// ```
#[track_caller]
pub fn wait_for_json(path: impl AsRef<Path>) -> Wait<Content<Json>> {
    Wait::new(Content::new(Target::new(path.as_ref()), Json::any()))
}

/// The test that a file parses as a `T`, which satisfies `F`.
pub struct Json<T = Value, F = fn(&T) -> bool> {
    condition: F,
    objection: String,
    output: PhantomData<fn() -> T>,
}

impl<T> Json<T> {
    fn any() -> Self {
        Self {
            condition: |_| true,
            objection: String::new(),
            output: PhantomData,
        }
    }
}

impl Wait<Content<Json>> {
    /// Waits until the file deserializes as a `T`, and gives that.
    pub fn typed<T: DeserializeOwned>(self) -> Wait<Content<Json<T>>> {
        self.map(|content| content.with_test(|_| Json::any()))
    }
}

impl<T: DeserializeOwned> Wait<Content<Json<T>>> {
    /// Waits until the value also satisfies `condition`.
    pub fn matching<F: FnMut(&T) -> bool>(self, condition: F) -> Wait<Content<Json<T, F>>> {
        self.map(|content| {
            content.with_test(
                |Json {
                     objection, output, ..
                 }| Json {
                    condition,
                    objection,
                    output,
                },
            )
        })
    }
}

impl<T: DeserializeOwned, F: FnMut(&T) -> bool> ContentTest for Json<T, F> {
    type Output = T;

    fn test(&mut self, bytes: &[u8]) -> Option<T> {
        self.objection = match json::parse(bytes) {
            Ok(value) if (self.condition)(&value) => return Some(value),
            Ok(_) => "JSON that does not meet the condition".into(),
            Err(error) => text::line(&error, 300),
        };
        None
    }

    fn expectation(&self) -> String {
        "hold the expected JSON".into()
    }

    fn objection(&self) -> Option<&str> {
        Some(&self.objection)
    }
}

impl<T, F> fmt::Debug for Json<T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Json").finish_non_exhaustive()
    }
}
