"""A page's sections, and finding one by name."""

import re
from collections import Counter
from dataclasses import dataclass
from difflib import get_close_matches

from vaultmem.errors import AmbiguousError, NotFoundError
from vaultmem.text.markdown import Heading
from vaultmem.text.names import fold


@dataclass(frozen=True)
class Section:
    label: str  # unique in the page: the title, `Parent#Title`, or `Title (2)`
    trail: tuple[str, ...]  # the titles from the outermost heading down to this one
    start: int
    own_end: int  # where its first subsection starts
    end: int


def sections_of(text: str, headings: list[Heading]) -> list[Section]:
    starts = [text.rfind("\n", 0, heading.span.start) + 1 for heading in headings] + [len(text)]
    ends = [len(text)] * len(headings)
    trails = []
    enclosing: list[int] = []
    for number, heading in enumerate(headings):
        while enclosing and headings[enclosing[-1]].level >= heading.level:
            ends[enclosing.pop()] = starts[number]
        enclosing.append(number)
        trails.append(tuple(" ".join(headings[outer].title.splitlines()) for outer in enclosing))
    return [
        Section(label, trails[number], starts[number], starts[number + 1], ends[number])
        for number, label in enumerate(_labels(trails))
    ]


def _labels(trails: list[tuple[str, ...]]) -> list[str]:
    titles = Counter(trail[-1] for trail in trails)
    labels = ["#".join(trail[-2:]) if titles[trail[-1]] > 1 else trail[-1] for trail in trails]
    totals = Counter(labels)
    seen: Counter[str] = Counter()
    for number, label in enumerate(labels):
        if totals[label] > 1:
            seen[label] += 1
            labels[number] = f"{label} ({seen[label]})"
    return labels


def find_section(sections: list[Section], name: str) -> Section:
    name = re.sub(r"^#+\s*", "", name.strip()) or name
    wanted = [title_key(part) for part in name.split("#")]
    matches = (
        [section for section in sections if section.label == name]
        or [
            section
            for section in sections
            if title_key(name) in (title_key(section.label), title_key(section.trail[-1]))
        ]
        or [section for section in sections if _ends_with(section.trail, wanted)]
    )
    if len(matches) == 1:
        return matches[0]
    if matches:
        labels = [section.label for section in matches]
        raise AmbiguousError(f"Several sections are called {name!r}. Use one of: {', '.join(labels[:10])}", labels)
    if not sections:
        raise NotFoundError(f"No section {name!r}: the page has no headings. Leave the section out.")
    closest = get_close_matches(name, [section.label for section in sections], n=8, cutoff=0)
    raise NotFoundError(f"No section {name!r}. Closest: {', '.join(closest)}")


def title_key(title: str) -> str:
    """Return a title's comparison key, which ignores case, spacing, emphasis and a final colon."""
    return " ".join(re.sub(r"[*_`]|\[\[|\]\]|[:：](?=[*_]*$)", "", fold(title)).split())


def _ends_with(trail: tuple[str, ...], wanted: list[str]) -> bool:
    outer = iter(title_key(title) for title in trail[:-1])
    return title_key(trail[-1]) == wanted[-1] and all(part in outer for part in wanted[:-1])
