"""Times as files spell them, turned into ISO 8601 in UTC."""

import re
from datetime import UTC, datetime

from chatcore.errors import FileError

_LONGEST = 100
_EPOCH_NUMBER = re.compile(r"\d{9,}(\.\d+)?")
_YEAR_LAST = re.compile(r"\b(\d\d?)([/.-])(\d\d?)\2\d{2,4}\b")
_LAST_EPOCH_SECOND = 1e11
"""The year 5138. A larger number counts a smaller unit."""


def as_time(value: object) -> str:
    """Empty where `value` names no moment. A time without an offset is local time."""
    try:
        moment = _moment(value)
        # Go and databases write the year 1 or 1970 for "never".
        if moment is None or moment.year <= 1970:
            return ""
        precision = "microseconds" if moment.microsecond % 1000 else "milliseconds"
        return moment.astimezone(UTC).isoformat(timespec=precision)
    except (ValueError, ArithmeticError, OSError):
        return ""


def _moment(value: object) -> datetime | None:
    if isinstance(value, float | int):
        for _ in ("milliseconds", "microseconds", "nanoseconds"):
            if value > _LAST_EPOCH_SECOND:
                value /= 1000
        return datetime.fromtimestamp(value, UTC)
    if not isinstance(value, str) or not 0 < len(value) <= _LONGEST:
        return None
    value = value.strip()
    if _EPOCH_NUMBER.fullmatch(value):
        return _moment(float(value))
    try:
        return datetime.fromisoformat(value)
    except ValueError:
        return _spelled_out(value)


def _spelled_out(text: str) -> datetime:
    from dateutil.parser import parse

    date = _YEAR_LAST.search(text)
    dotted = date is not None and date[2] == "."
    if date and not dotted and 12 >= int(date[1]) != int(date[3]) <= 12:
        raise FileError(
            f'the date "{text}" could be day first or month first. Write it as YYYY-MM-DD.'
        )
    # dateutil would read JavaScript's "GMT-0400 (Eastern Daylight Time)" with the wrong sign.
    # It would reject the name that Go puts after an offset.
    text = re.sub(r"(GMT|UTC)(?=[+-])|\(.*\)|(?<= [+-]\d{4}) .*", "", text)
    return parse(text, default=datetime.min, dayfirst=dotted, tzinfos=lambda _, offset: offset)
