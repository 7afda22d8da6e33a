"""Find the paths under which memories know a file that has been moved or renamed."""

import os
from collections.abc import Callable, Iterable, Sequence

from vaultmem.anchors.checkout import Checkout
from vaultmem.anchors.code_file import SKETCH_HASH, CodeFile
from vaultmem.text import code_stamps
from vaultmem.text.code_stamps import Anchor

_ALIKE, _ALIKE_NAMESAKE = 0.6, 0.2  # the share of a sketch that the file must hold
_MIN_SAMPLE = 4  # identifiers


def former_names(
    checkout: Checkout, paths: Sequence[str], cited: Sequence[str], stamps_citing: Callable[[Iterable[str]], list[str]]
) -> list[str]:
    """Return those of the `cited` paths that no longer exist, and whose code is in one of the files at `paths`."""
    tree = checkout.tree
    gone = {path for path in cited if tree.is_inside(path) and not os.path.lexists(os.path.join(tree.root, path))}
    stamps = filter(checkout.owns, code_stamps.parse("".join(stamps_citing(gone)))) if gone else ()
    anchors = {anchor for stamp in stamps for anchor in stamp.anchors if anchor.path in gone}
    files = [*filter(None, map(tree.file, paths))] if anchors else []
    return sorted({anchor.path for anchor in anchors for file in files if _is_in(anchor, file)})


def _is_in(anchor: Anchor, file: CodeFile) -> bool:
    if file.hash == anchor.content or (not anchor.symbol and anchor.sketch == file.sketch(file.whole) != ""):
        return True
    is_namesake = anchor.path.rpartition("/")[2] == file.path.rpartition("/")[2]
    if anchor.symbol:
        scopes = file.definitions(anchor.symbol.rpartition(".")[2])
        return any(is_namesake or file.share_of(anchor.sketch, scope) >= _ALIKE_NAMESAKE for scope in scopes)
    is_telling = is_namesake or len(anchor.sketch) >= _MIN_SAMPLE * SKETCH_HASH
    return is_telling and file.likeness(anchor.sketch, file.whole) >= (_ALIKE_NAMESAKE if is_namesake else _ALIKE)
