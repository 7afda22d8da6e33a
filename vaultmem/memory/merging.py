"""`merge`: join one page into another in one commit. No text is dropped but a fact that both have."""

from vaultmem.errors import InvalidInputError
from vaultmem.memory.remembering import identity
from vaultmem.ops.moving import relink_others, relinked
from vaultmem.page import code_stamps, edits, entries, facts, fields, names, properties
from vaultmem.page.encoding import rev_of
from vaultmem.page.entries import Entry
from vaultmem.page.frontmatter import LIST_KEYS
from vaultmem.page.model import Page
from vaultmem.results.pages import MoveResult
from vaultmem.store import code, lookup
from vaultmem.store.store import Store
from vaultmem.store.transaction import Transaction

_SET_KEYS = LIST_KEYS | {"sources", "trigger_phrases", "cwd_hints"}
_PER_FACT_KEYS = ("project", "confidence", "pinned")  # they apply to every fact of their page


def merge(transaction: Transaction, reference: str, into: str) -> MoveResult:
    store = transaction.store
    old, new = (lookup.require_page(store, name) for name in (reference, into))
    if old == new:
        raise InvalidInputError(f"Both names mean {old}. Give two different pages.")
    source, target = (Page(path, relinked(store, transaction.page(path), {old: new})) for path in (old, new))
    for page in (source, target):
        _check_mergeable(page)
    text, differing = _with_keys(source, target)
    transaction.put(new, text)
    hints = _add_facts(transaction, source, new)
    if rest := "\n\n".join(filter(None, [differing, _prose_of(source)])):
        closed = Page(new, edits.with_fence_closed(transaction.page(new)))
        transaction.put(new, edits.append(closed, f"## From {entries.one_line(source.title)}\n\n{rest}", None))
    stamps = [stamp for page in (target, source) for stamp in code_stamps.stamps_of(page.text)]
    transaction.put(new, code.with_stamps(transaction.page(new), stamps))
    transaction.put(old, None)
    updated, failures = relink_others(transaction, old, new)
    commit = transaction.commit("merge", f"Merge {source.name} into {target.name}", target=old)
    store.state.follow_move(old, new)
    rev = rev_of(lookup.load(store, new))
    return MoveResult(path=new, old_path=old, rev=rev, commit=commit or "", mended=updated, hints=hints + failures)


def _check_mergeable(page: Page) -> None:
    if page.conflicts or page.markers:
        raise InvalidInputError(f"{page.path} has an open conflict. `resolve` it first.")
    if page.retired:
        raise InvalidInputError(
            f"{page.path} is {page.retirement}, and a merge would mix that up. Change its status first."
        )
    if page.frontmatter.problem:
        raise InvalidInputError(f"The frontmatter of {page.path} is broken ({page.frontmatter.problem}). Fix it first.")


def _with_keys(source: Page, target: Page) -> tuple[str, str]:
    """Return the target with the source's names and list items, and a YAML block of the source's other keys.

    Those are not taken over, since a key such as `status` or `project` would change the target's meaning.
    """
    own, theirs = target.frontmatter, source.frontmatter
    taken = {names.fold(name) for name in (target.name, target.title)}
    old_names = [source.name, source.title, theirs.text("id")]
    values: dict[str, object] = {}
    rest = code_stamps.LINE.sub("", source.text[theirs.start : theirs.end])
    for key in dict.fromkeys(["aliases", *(entry.name for entry in theirs.entries)]):
        entry, other = theirs.find(key), own.find(key)
        is_set = key in _SET_KEYS and all(_is_flat(found.node.value) for found in (entry, other) if found)
        if is_set:
            added = [
                *theirs.items(key),
                *(name for name in old_names if key == "aliases" and name and names.fold(name) not in taken),
            ]
            if set(added) - set(own.items(key)):
                values[key] = list(dict.fromkeys([*own.items(key), *added]))
        is_same = entry and other and entry.node.value == other.node.value
        if entry and (is_set or is_same or key in ("title", "id")) and "#" not in source.text[entry.start : entry.end]:
            rest = rest.replace(source.text[entry.start : entry.end], "", 1)
    return properties.set_keys(target.text, values), rest.strip() and f"````yaml\n{rest.strip()}\n````"


def _is_flat(value: object) -> bool:
    return not isinstance(value, dict) and not (
        isinstance(value, list) and any(isinstance(item, list | dict) for item in value)
    )


def _add_facts(transaction: Transaction, source: Page, path: str) -> list[str]:
    store, hints = transaction.store, []
    for fact in facts.facts_of(source):
        page = transaction.page(path)
        if bare := [key for key in _PER_FACT_KEYS if page.frontmatter.text(key) and not source.frontmatter.text(key)]:
            hints = [f"The `{bare[0]}` of {path} now applies to the merged facts that state none."]
        lines = _standalone(source, fact)
        twin = next((other for other in facts.facts_of(page) if other.id == fact.id), None)
        if twin and _adds_nothing(store, lines, page, twin):
            continue
        if twin:
            new_id = facts.id_for(fact.text, fact.project, {other.id for other in facts.facts_of(page)})
            lines = lines.replace(f"^{fact.id}", f"^{new_id}", 1)
            hints.append(
                f"Both pages had a fact ^{fact.id}, in different forms. The one from {source.name} is now ^{new_id}."
            )
        transaction.add_line(path, facts.HEADING, lines)
    return hints


def _adds_nothing(store: Store, lines: str, page: Page, twin: Entry) -> bool:
    """Whether the page's fact says all that these lines do."""
    own = Page("", f"## {facts.HEADING}\n{lines}")
    fact = facts.facts_of(own)[0]
    project = twin.project or page.frontmatter.text("project")
    return (
        identity(store, fact.words, fact.project) == identity(store, twin.words, project)
        and fact.fields.items() - {("project", fact.project)} <= twin.fields.items()
        and own.text[fact.lead.end :].split() == page.text[twin.lead.end : twin.span.end].split()
    )


def _standalone(page: Page, fact: Entry) -> str:
    """Return the fact's lines, with what its page's frontmatter says of it."""
    block = page.frontmatter
    inherited = {key: block.text(key) for key in _PER_FACT_KEYS[:2] if block.text(key) and key not in fact.fields}
    if facts.pins_all(page):
        page = Page(page.path, facts.with_mark(page, fact, fields.PIN, "pinned"))
        fact = next(found for found in facts.facts_of(page) if found.lead == fact.lead)
    after = len(page.text) - fact.span.end
    text = entries.rewrite(page.text, fact, fact.text, {**fact.fields, **inherited}) if inherited else page.text
    return text[fact.span.start : len(text) - after].lstrip()


def _prose_of(page: Page) -> str:
    """Return the body without its facts, and without a heading that stood only for them or for the page."""
    rest = Page(page.path, entries.without(page.text, [fact.span for fact in facts.facts_of(page)]))
    empty = [
        (section.start, section.end)
        for section in entries.sections_titled(rest, facts.HEADING)
        if not rest.text[section.start : section.end].partition("\n")[2].strip()
    ]
    text = rest.text
    for start, end in reversed(empty):
        text = text[:start] + text[end:]
    return (
        text[rest.frontmatter.body_start :]
        .strip("\n")
        .removeprefix(f"# {page.title}\n")
        .removesuffix(f"# {page.title}")
        .strip("\n")
    )
