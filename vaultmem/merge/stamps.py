"""Compare the last-modified timestamps that editor plugins keep in frontmatter. A merge keeps the later one."""

import re
from datetime import UTC, datetime

_KEY = re.compile(
    r"(date|time|last|file|note)*(updated?|modified|modification|mod|edited|edit|changed|mtime)(at|on|date|time)*"
    r"|最[后後終]?(修改|更新|编辑)(时间|時間|日期|日時?)?|(修改|更新|编辑)(时间|時間|日期|日時?)"
)
# A Unix time in seconds or milliseconds, or 202612260749.
_SORTABLE = re.compile(r"1[0-9]{9}([0-9]{3})?|20[0-9]{2}(0[1-9]|1[0-2])[0-9]{2}([0-9]{4}|[0-9]{6})?")
# 10-45 or 10.45.00 after a date, which dateutil would take for an hour and a time zone.
_FILE_NAME_TIME = re.compile(r"(?<=\d)[T _](\d\d?)[-.](\d\d)(?:[-.](\d\d))?(?=Z?$| ?[AaPp][Mm]$)")


def is_stamp_key(name: str) -> bool:
    """Whether the key is one such as `updated`, `date modified`, `last_modified_at` or `lastmod`."""
    return bool(_KEY.fullmatch(re.sub(r"[\s_.-]", "", name.casefold())))


def first_is_later(one: str, other: str) -> bool | None:
    """Whether `one` is no earlier than `other`. None if either is no date, or if day and month cannot be told apart."""
    if _SORTABLE.fullmatch(one) and _SORTABLE.fullmatch(other) and len(one) == len(other):
        return one >= other
    readings = [(_parse_time(one, day_first), _parse_time(other, day_first)) for day_first in _orders(one, other)]
    answers = {first >= second for first, second in readings if first and second}
    return answers.pop() if len(answers) == 1 else None


def _orders(*texts: str) -> list[bool]:
    """Return the possible values of `dayfirst`, given that one plugin wrote all these dates."""
    dates = [match for text in texts if (match := re.match(r"\[*(\d\d?)([./-])(\d\d?)\b", text))]
    if any(date[2] == "." or int(date[1]) > 12 for date in dates):
        return [True]
    return [False] if any(int(date[3]) > 12 for date in dates) else [False, True]


def _parse_time(text: str, day_first: bool) -> datetime | None:
    from dateutil import parser  # slow to import, and seldom needed

    text = re.sub(r"(\d+)年 ?(\d+)月 ?(\d+)日", r"\1-\2-\3", text.strip("[]"))
    text = _FILE_NAME_TIME.sub(lambda time: f" {time[1]}:{time[2]}:{time[3] or '00'}", text)
    if not re.search(r"\d{4}", text) or text.isdigit():
        return None
    try:
        moment = parser.parse(text, default=datetime(2000, 1, 1), dayfirst=day_first and not text[:4].isdigit())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
