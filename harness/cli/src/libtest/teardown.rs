//! How long an interrupted binary may take to tear its tests down.
//!
//! This follows the library's own limit. It is worked out from the binary's environment, because
//! cargo's `[env]` table makes that differ from this process's.

use std::time::Duration;

use session_test::__private::{parse_duration, parse_scale};

use crate::cargo::Binary;

/// The library's limit for the teardown after a signal, before it is scaled.
const LIBRARY_LIMIT: Duration = Duration::from_secs(10);
/// Time for the library to report that its limit has passed, and to die.
const MARGIN: Duration = Duration::from_secs(2);

/// Returns the limit, which is [`Duration::MAX`] if there is none.
pub fn limit(binary: &Binary) -> Duration {
    let timeout = binary.launch.var("SESSION_TEST_TIMEOUT");
    let scale = binary.launch.var("SESSION_TEST_TIMEOUT_SCALE");
    limit_from(timeout, scale)
}

fn limit_from(timeout: Option<&str>, scale: Option<&str>) -> Duration {
    if let Some(timeout) = timeout
        && parse_duration(timeout) == Some(Duration::ZERO)
    {
        // That turns all of the library's limits off.
        return Duration::MAX;
    }
    let scale = scale.map(str::trim).and_then(parse_scale).unwrap_or(1.0);
    match Duration::try_from_secs_f64(LIBRARY_LIMIT.as_secs_f64() * scale) {
        Ok(scaled) => scaled.saturating_add(MARGIN),
        Err(_) => Duration::MAX,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outlasts_the_librarys_limit() {
        assert_eq!(limit_from(None, None).as_secs(), 12);
        assert_eq!(limit_from(Some("5s"), Some("1.5")).as_secs(), 17);
        assert_eq!(limit_from(None, Some("-1")).as_secs(), 12);
        assert_eq!(limit_from(None, Some("1e300")), Duration::MAX);
        assert_eq!(limit_from(Some("0"), None), Duration::MAX);
    }
}
