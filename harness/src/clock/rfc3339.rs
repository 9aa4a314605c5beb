//! RFC 3339 timestamps. A date crate would do this too, but every user would have to compile it.

use std::ops::RangeInclusive;

use crate::timebase::{Nanos, SECOND};

const DAY: i64 = 86_400;
/// The years 0000 to 9999, which are all that the format can express.
pub(super) const RANGE: RangeInclusive<Nanos> =
    (days_before(0) * DAY) as Nanos * SECOND..=(days_before(10_000) * DAY) as Nanos * SECOND - 1;

/// Days from 1970 to the first day of `year`.
const fn days_before(year: i64) -> i64 {
    const fn leap_years_before(year: i64) -> i64 {
        (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400
    }
    (year - 1970) * 365 + leap_years_before(year) - leap_years_before(1970)
}

fn month_lengths(year: i64) -> [i64; 12] {
    let leap_day = days_before(year + 1) - days_before(year) - 365;
    [31, 28 + leap_day, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]
}

/// In UTC, with no fraction or with 3, 6 or 9 digits of one.
pub(super) fn format(time: Nanos) -> String {
    let (seconds, nanos) = (time.div_euclid(SECOND) as i64, time.rem_euclid(SECOND));
    let (days, second) = (seconds.div_euclid(DAY), seconds.rem_euclid(DAY));
    let year = (0..=1973 + days / 365)
        .rfind(|year| days_before(*year) <= days)
        .unwrap_or(0);
    let (mut month, mut day) = (0, days - days_before(year));
    while day >= month_lengths(year)[month] {
        day -= month_lengths(year)[month];
        month += 1;
    }
    let fraction = format!(".{nanos:09}");
    let fraction = fraction.trim_end_matches("000").trim_end_matches('.');
    let (month, day, hour, minute, second) = (
        month + 1,
        day + 1,
        second / 3_600,
        second / 60 % 60,
        second % 60,
    );
    format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{fraction}Z")
}

/// The error completes "it …".
pub(super) fn parse(text: &str) -> Result<Nanos, &'static str> {
    const SHAPE: &str = "is not shaped like one";
    let (date, time) = text
        .trim()
        .split_once(['T', 't', ' '])
        .ok_or("has no time of day")?;
    let (time, zone) = time.split_at(
        time.find(['Z', 'z', '+', '-'])
            .ok_or("has no offset, such as Z or +01:00")?,
    );
    let (time, fraction) = time
        .trim_end()
        .split_once('.')
        .unwrap_or((time.trim_end(), "0"));
    let [year, month, day] = fields(date, '-', [4, 2, 2]).ok_or(SHAPE)?;
    let [hour, minute, second] = fields(time, ':', [2, 2, 2]).ok_or(SHAPE)?;
    let (sign, [zone_hours, zone_minutes]) = match zone.split_at(1) {
        ("Z" | "z", "") => (0, [0, 0]),
        (sign @ ("+" | "-"), offset) => (
            if sign == "+" { 1 } else { -1 },
            fields(offset, ':', [2, 2]).ok_or(SHAPE)?,
        ),
        _ => return Err(SHAPE),
    };
    if fraction.is_empty() || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(SHAPE);
    }
    let nanos: Nanos = format!("{fraction:0<9.9}").parse().or(Err(SHAPE))?;

    let lengths = month_lengths(year);
    if !(1..=12).contains(&month) || !(1..=lengths[month as usize - 1]).contains(&day) {
        return Err("names a day that does not exist");
    }
    // Second 60 is a leap second, which Unix time counts as the next minute's first.
    if hour.max(zone_hours) > 23 || minute.max(zone_minutes) > 59 || second > 60 {
        return Err("names a time of day that does not exist");
    }
    let days = days_before(year) + lengths[..month as usize - 1].iter().sum::<i64>() + day - 1;
    let seconds = days * DAY
        + (hour - sign * zone_hours) * 3_600
        + (minute - sign * zone_minutes) * 60
        + second;
    Ok(Nanos::from(seconds) * SECOND + nanos)
}

fn fields<const N: usize>(text: &str, separator: char, widths: [usize; N]) -> Option<[i64; N]> {
    let parts: [&str; N] = text.split(separator).collect::<Vec<_>>().try_into().ok()?;
    let mut numbers = [0; N];
    for ((number, part), width) in numbers.iter_mut().zip(parts).zip(widths) {
        *number = part
            .parse()
            .ok()
            .filter(|_| part.len() == width && part.bytes().all(|byte| byte.is_ascii_digit()))?;
    }
    Some(numbers)
}
