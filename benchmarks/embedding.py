"""How soon every page can be found by meaning, beside embedding all passages one after another."""

import argparse
import sys
import time
from contextlib import suppress

from benchmarks import data
from benchmarks.common import RealProse, make_vault, milliseconds, report, scratch
from tests.helpers import store_of
from vaultmem import Vault
from vaultmem.index.vectors import download, embedder
from vaultmem.settings import config
from vaultmem.text.model import Page

_SAMPLE = 200  # pages


class DistinctProse(RealProse):
    """No two passages are the same, or they would be embedded only once."""

    def page(self, link: str) -> str:
        lines = super().page(link).split("\n")
        return "\n".join(f"{self.words(1)} {line}" if len(line) > 80 else line for line in lines)


class _FirstPassEndedError(Exception):
    pass


def _stop_after_first_pass(_stage: str, done: int, total: int) -> None:
    if done == total:
        raise _FirstPassEndedError


def measure(pages: int) -> bool:
    with scratch() as folder:
        paths = make_vault(root := folder / "vault", DistinctProse(), pages, 20)
        config.set_user_key("semantic", True)
        with Vault(root) as vault:
            download.download(store_of(vault).user.semantic)
            own = store_of(vault).embedder()
            model, sample = own._opened()[0], (Page(one, (root / one).read_text("utf-8")) for one in paths[:_SAMPLE])
            in_turn = sum(milliseconds(model.embed, text) for page in sample for text in embedder._texts(page)[0])
            start = time.perf_counter()
            with suppress(_FirstPassEndedError):
                own.update(wait=True, progress=_stop_after_first_pass)
            first = (time.perf_counter() - start) * 1000
            assert vault.status().embedded >= pages
            rest, whole = milliseconds(own.update, wait=True), [in_turn * pages / _SAMPLE]
        met = report("a passage of every page", [first], whole, 0.2, "in turn")
        return met & report("all passages", [first + rest], whole, None, "in turn")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=10_000)
    data.require()
    sys.exit(not measure(parser.parse_args().pages))
