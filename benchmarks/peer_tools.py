"""How vaultmem and each peer are told to index and to search."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from unittest.mock import patch

from benchmarks import peer_models
from tests.helpers import PROGRAM, Server
from vaultmem import Vault
from vaultmem.index.analysis import STOP_WORDS
from vaultmem.settings import config

_QMD_SEARCHES = 10  # the most that it takes in one query


class Tool:
    """Each gets a copy of the vault and a HOME of its own. Without `models` it searches by words."""

    name: str
    program: str

    def __init__(self, source: Path, folder: Path, models: Path | None = None) -> None:
        self.root, self.home = shutil.copytree(source, folder / self.name / "vault"), folder / self.name
        self.env, self.models = {"HOME": str(self.home)}, models

    def run(self, *arguments: object) -> str:
        command, env = [self.program, *map(str, arguments)], os.environ | self.env
        done = subprocess.run(command, env=env, cwd=self.home, capture_output=True, stdin=subprocess.DEVNULL)
        assert not done.returncode, (command, done.stderr[-1000:])
        return done.stdout.decode()

    def server(self) -> Server:
        return Server(None, env=self.env, command=[self.program, "mcp"])

    def call(self, server: Server, name: str, **arguments: object) -> dict:
        result = server.request("tools/call", name=name, arguments=arguments)
        assert not result.get("isError"), result
        return result


class Vaultmem(Tool):
    name, program = "vaultmem", PROGRAM

    def __init__(self, source: Path, folder: Path, models: Path | None = None) -> None:
        super().__init__(source, folder, models)
        self.env |= {"VAULTMEM_HOME": str(self.home / "state"), "VAULTMEM_VAULT": str(self.root)}
        Vault.init(self.root).close()
        with patch.dict(os.environ, self.env):
            config.set_user_key("semantic", bool(models))

    def index(self) -> None:
        self.run("index", "--rebuild")

    def search(self, query: str) -> None:
        self.run("search", query)

    def ask(self, server: Server, query: str, limit: int = 10) -> list[str]:
        lines = self.call(server, "search", query=query, limit=limit)["content"][0]["text"].splitlines()
        return [line.partition(".md (")[0] + ".md" for line in lines if ".md (" in line and not line.startswith(" ")]

    def rankings(self, server: Server, question: str, limit: int) -> dict[str, list[str]]:
        return {"model" if self.models else "words": self.ask(server, question, limit)}


class Qmd(Tool):
    name = program = "qmd"

    def __init__(self, source: Path, folder: Path, models: Path | None = None) -> None:
        super().__init__(source, folder, models)
        if models:
            self.env |= {"QMD_EMBED_MODEL": str(models / peer_models.GGUF), "QMD_FORCE_CPU": "1"}
            self.env["QMD_EMBED_CONTEXT_SIZE"] = "510"  # it adds two tokens, and aborts past the model's 512

    def index(self) -> None:
        for kept in (".cache", ".config"):
            shutil.rmtree(self.home / kept, ignore_errors=True)
        self.run("collection", "add", self.root, "--name", "vault")
        if self.models:
            self.run("embed")
            assert "Pending" not in self.run("status")

    def search(self, query: str) -> None:
        self.run("search", query, "-n", 10)

    def ask(self, server: Server, query: str, limit: int = 10) -> list[str]:
        return self._query(server, [("lex", query.replace('"', " "))], limit)  # it refuses one that is not closed

    def rankings(self, server: Server, question: str, limit: int) -> dict[str, list[str]]:
        """Its word search needs every word. A model of its own would pick keywords; here the stop words are dropped."""
        line = re.sub(r"(?<!\S)-+", "", " ".join(question.replace('"', " ").split()))  # a dash would exclude a word
        words = list(dict.fromkeys(word for word in re.findall(r"\w+", line.lower()) if word not in STOP_WORDS))
        keywords, each = ("lex", " ".join(words)), [("lex", word) for word in words]
        modes = {"lex": [("lex", line)], "lex of keywords": [keywords]}
        modes["lex of keywords and of each"] = [keywords, *each]
        if self.models:
            modes["vec"] = [("vec", line)]
            modes["lex + vec"] = [("lex", line), ("vec", line)]
            modes["lex of keywords + vec"] = [keywords, ("vec", line)]
            modes["lex of keywords and of each + vec"] = [keywords, ("vec", line), *each]
        return {mode: self._query(server, searches[:_QMD_SEARCHES], limit) for mode, searches in modes.items()}

    def _query(self, server: Server, searches: list[tuple[str, str]], limit: int) -> list[str]:
        typed = [{"type": kind, "query": query} for kind, query in searches]
        result = self.call(server, "query", searches=typed, rerank=False, limit=limit)
        return [row["file"].partition("vault/")[2] for row in result["structuredContent"]["results"]]


class BasicMemory(Tool):
    name = program = "basic-memory"

    def __init__(self, source: Path, folder: Path, models: Path | None = None) -> None:
        super().__init__(source, folder, models)
        settings = {"HOME": self.root, "AUTO_UPDATE": "false", "LOGFIRE_ENABLED": "false", "NO_PROMOS": "1"}
        settings["DEFAULT_SEARCH_TYPE"] = "text"
        if models:
            settings["SEMANTIC_SEARCH_ENABLED"] = "true"
            settings["SEMANTIC_EMBEDDING_MODEL"] = peer_models.SOURCE
            settings["SEMANTIC_EMBEDDING_CACHE_DIR"] = models / peer_models.FASTEMBED
            settings["SEMANTIC_EMBEDDING_THREADS"] = (
                1  # its threads spin while they wait, which a busy machine punishes
            )
        self.env |= {f"BASIC_MEMORY_{key}": str(value) for key, value in settings.items()}

    def index(self) -> None:
        told = " ".join(self.run("reindex", "--full", *([] if self.models else ["--search"])).split())
        if gaps := re.findall(r"\b[1-9]\d* (?:failed|skipped|errors|with pending chunks)", told):
            print(f"  {self.name} left out pages: {', '.join(gaps)}", flush=True)

    def search(self, query: str) -> None:
        self.run("tool", "search-notes", query)

    def ask(self, server: Server, query: str, limit: int = 10, **options: object) -> list[str]:
        result = self.call(server, "search_notes", query=query, page_size=limit, output_format="json", **options)
        if not (text := result["content"][0]["text"]).startswith("{"):
            print(f"  {self.name} refused {query[:40]!r}: {text[:60]!r}", flush=True)
            return []
        return [row["file_path"] for row in json.loads(text)["results"]]

    def rankings(self, server: Server, question: str, limit: int) -> dict[str, list[str]]:
        """Its default least similarity was chosen for its own model, whose scores run higher, so it is also lifted."""
        modes: dict[str, dict[str, object]] = {"text": {}}
        if self.models:
            modes["hybrid"] = {"search_type": "hybrid"}
            modes["hybrid, any similarity"] = {"search_type": "hybrid", "min_similarity": 0.0}
        found = {mode: self.ask(server, question, limit * 2, **options) for mode, options in modes.items()}
        return {mode: list(dict.fromkeys(paths))[:limit] for mode, paths in found.items()}  # a page can come twice
