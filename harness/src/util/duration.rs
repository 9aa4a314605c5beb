//! Durations as people type them.

use std::time::Duration;

const SECOND: u128 = 1_000_000_000;

const UNITS: &[(&[&str], u128)] = &[
    (&["ns", "nanos", "nanosecond", "nanoseconds"], 1),
    (
        &["us", "µs", "μs", "micros", "microsecond", "microseconds"],
        1_000,
    ),
    (
        &[
            "ms",
            "msec",
            "msecs",
            "millis",
            "millisecond",
            "milliseconds",
        ],
        1_000_000,
    ),
    (&["s", "sec", "secs", "second", "seconds"], SECOND),
    (&["m", "min", "mins", "minute", "minutes"], 60 * SECOND),
    (&["h", "hr", "hrs", "hour", "hours"], 3_600 * SECOND),
    (&["d", "day", "days"], 86_400 * SECOND),
];

/// A decimal number, as `digits / divisor`.
struct Decimal {
    digits: u128,
    divisor: u128,
}

/// Reads "500ms", "1.5s", "2 min" or "1m 30s", in either case. Only zero may go without a unit.
///
/// It is `const` so that attributes and settings share one parser, and a bad option fails the
/// build.
#[must_use]
pub const fn parse(text: &str) -> Option<Duration> {
    let mut rest = text.as_bytes().trim_ascii();
    let mut nanos = 0;
    loop {
        let Some((number, tail)) = split_decimal(rest) else {
            return None;
        };
        let (name, tail) = split_word(tail.trim_ascii_start());
        match unit(name) {
            Some(unit) => nanos += (number.digits * unit).div_ceil(number.divisor),
            None if name.is_empty() && tail.is_empty() && number.digits == 0 => {}
            None => return None,
        }
        if nanos > Duration::MAX.as_nanos() {
            return None;
        }
        rest = tail.trim_ascii_start();
        if rest.is_empty() {
            return Some(from_nanos(nanos));
        }
    }
}

const fn split_decimal(mut text: &[u8]) -> Option<(Decimal, &[u8])> {
    /// More digits could overflow once they are multiplied by a unit.
    const MOST_DIGITS: usize = 20;

    let mut number = Decimal {
        digits: 0,
        divisor: 1,
    };
    let mut count = 0;
    let mut in_fraction = false;
    while let [byte, tail @ ..] = text {
        match byte {
            b'0'..=b'9' if count == MOST_DIGITS => return None,
            b'0'..=b'9' => {
                number.digits = number.digits * 10 + (*byte - b'0') as u128;
                if in_fraction {
                    number.divisor *= 10;
                }
                count += 1;
            }
            b'.' if !in_fraction => in_fraction = true,
            _ => break,
        }
        text = tail;
    }
    if count == 0 {
        None
    } else {
        Some((number, text))
    }
}

const fn split_word(text: &[u8]) -> (&[u8], &[u8]) {
    let mut end = 0;
    while end < text.len() && !text[end].is_ascii_digit() && !text[end].is_ascii_whitespace() {
        end += 1;
    }
    text.split_at(end)
}

/// Returns the nanoseconds in the unit of this name.
const fn unit(name: &[u8]) -> Option<u128> {
    let mut units = UNITS;
    while let [(spellings, nanos), others @ ..] = units {
        let mut spellings = *spellings;
        while let [spelling, others @ ..] = spellings {
            if name.eq_ignore_ascii_case(spelling.as_bytes()) {
                return Some(*nanos);
            }
            spellings = others;
        }
        units = others;
    }
    None
}

/// The seconds must fit in a `u64`.
pub(crate) const fn from_nanos(nanos: u128) -> Duration {
    const SECOND: u128 = 1_000_000_000;
    Duration::new((nanos / SECOND) as u64, (nanos % SECOND) as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_people_type() {
        for (text, millis) in [
            ("500ms", 500),
            ("1.5s", 1_500),
            (".25 S", 250),
            ("2 min", 120_000),
            ("  3 Seconds\r\n", 3_000),
            ("1m30s", 90_000),
            ("1h 1m", 3_660_000),
            ("2000µs", 2),
            ("0", 0),
            ("0s", 0),
        ] {
            assert_eq!(parse(text), Some(Duration::from_millis(millis)), "{text:?}");
        }
    }

    #[test]
    fn refuses_what_it_would_have_to_guess() {
        let huge = [
            "99999999999999999999d",
            "999999999999999999999999999999999999999999s",
        ];
        let malformed = [
            "",
            "5",
            "s",
            "-1s",
            "1,5s",
            "1.2.3s",
            "5 parsecs",
            "1m 30",
            "1e3s",
            ".",
        ];
        for text in malformed.into_iter().chain(huge) {
            assert_eq!(parse(text), None, "{text:?}");
        }
    }
}
