"""Files that are not plain pages: a canvas, Obsidian's settings, a drawing, other text."""

import pytest

from vaultmem.sync.files import MergedFile, merge_file


def canvas(*nodes, edges=""):
    lines = ",\n\t\t".join(f'{{"id":"{name}","text":"{text}","x":{x}}}' for name, text, x in nodes)
    return f'{{\n\t"nodes":[\n\t\t{lines}\n\t],\n\t"edges":[{edges}]\n}}'


ONE, TWO = ("1", "one", "1.50"), ("2", "two", 0)
EDGE = '{"id":"e","fromNode":"1","toNode":"2"}'
DRAWING = "---\nexcalidraw-plugin: parsed\n---\n{}\n\n%%\n## Drawing\n```compressed-json\n{}\n\nMMMM\n\n{}\n```\n%%\n"


def merged(path, *texts):
    base, a, b = (text.encode() for text in texts)
    assert merge_file(path, base, a, b) == merge_file(path, base, b, a)
    return merge_file(path, base, a, b)


@pytest.mark.parametrize(
    ("path", "base", "a", "b", "result"),
    [
        ("c.canvas", canvas(ONE), canvas(ONE, TWO), canvas(ONE, ("3", "é", 0)), canvas(ONE, TWO, ("3", "é", 0))),
        ("c.canvas", canvas(TWO), canvas(("2", "2nd", 0)), canvas(("2", "two", 9)), canvas(("2", "2nd", 9))),
        ("c.canvas", canvas(ONE, TWO), canvas(ONE), canvas(("1", "1st", 0), TWO), canvas(("1", "1st", 0))),
        ("p.json", '[\n  "a"\n]', '[\n  "a",\n  "b"\n]', '[\n  "a",\n  "c"\n]', '[\n  "a",\n  "b",\n  "c"\n]'),
        ("p.json", "{}\n", '{"a": 1}\n', '{"b": 2}\n', '{"a": 1,"b": 2}\n'),
        ("s.css", "a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n", "A\nb\nC\n"),
        ("d.md", *(DRAWING.format(*parts) for parts in ("xAB", "yAB", "xCD", "yCD"))),
    ],
)
def test_changes_to_different_things_merge(path, base, a, b, result):
    found = merged(path, base, a, b)
    assert found.copy is None
    assert found.data.decode() == result


@pytest.mark.parametrize(
    ("path", "base", "a", "b"),
    [
        ("c.canvas", canvas(TWO), canvas(("2", "left", 0)), canvas(("2", "right", 0))),
        ("c.canvas", canvas(ONE, TWO), canvas(ONE), canvas(ONE, ("2", "edited", 0))),
        ("c.canvas", canvas(ONE, TWO), canvas(TWO), canvas(ONE, TWO, edges=EDGE)),
        ("p.json", '{"at": [1, 2]}', '{"at": [3, 2]}', '{"at": [1, 4]}'),
        ("p.json", '{\n"a":1,\n"b":1\n}', '{\n"k":1,\n"a":1,\n"b":1\n}', '{\n"a":1,\n"b":1,\n"k":2\n}'),
        ("p.json", '{"a": 1}', '{"a": ', '{"a": 2}'),
        (".obsidian/bookmarks.json", '{"a": {"b": "x"}}', '{"a": {"b": "y"}}', '{"a": {"b": "z"}}'),
        ("v.base", "a: 1\nb: 1\n", "k: 1\na: 1\nb: 1\n", "a: 1\nb: 1\nk: 2\n"),
        ("d.md", *(DRAWING.format(*parts) for parts in ("xAB", "xCB", "xAD"))),
        ("d.md", *(DRAWING.format(*parts) for parts in ("xAB", "yAB", "zAB"))),
    ],
)
def test_what_cannot_be_merged_is_kept_twice(path, base, a, b):
    assert merged(path, base, a, b) == MergedFile(min(a, b).encode(), copy=max(a, b).encode())


def test_a_view_setting_settles_and_the_other_value_is_named():
    found = merged(".obsidian/graph.json", '{"scale":1,"a":1}', '{"scale":2,"a":1}', '{"scale":3,"a":2}')
    note = 'Both machines changed .obsidian/graph.json. Not kept: "scale":3.'
    assert found == MergedFile(b'{"scale":2,"a":2}', note=note)
