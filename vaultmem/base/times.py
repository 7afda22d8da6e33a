"""Timestamps as local dates and times. One from a file or a commit may be out of any range."""

import time


def date_of(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(min(max(moment, 0), 2**34)))


def today() -> str:
    return date_of(time.time())


def iso_time(moment: float) -> str:
    from datetime import UTC, datetime

    return datetime.fromtimestamp(int(min(max(moment, 0), 2**34)), UTC).astimezone().isoformat()
