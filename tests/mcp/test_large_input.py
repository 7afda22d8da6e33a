import io
import json
import os

import pytest

from tests.helpers import ProcessApi, Server, files, save
from vaultmem import validation
from vaultmem.admin import bench
from vaultmem.errors import InvalidInputError
from vaultmem.importers import loader
from vaultmem.mcp.stdio import MESSAGE_BYTES


def test_the_server_refuses_an_oversized_request_and_goes_on(vault):
    call = {"jsonrpc": "2.0", "method": "tools/call", "params": {"id": 9, "content": "a" * (MESSAGE_BYTES + 5)}}
    with Server(vault) as server:
        for request in ({"id": 7} | call, call | {"id": "last"}):
            server.process.stdin.write(json.dumps(request).encode() + b"\n")
            server.process.stdin.flush()
            reply = json.loads(server.process.stdout.readline())
            assert reply["id"] == request["id"]
            assert "16 MiB" in reply["error"]["message"]
        assert "shared memory" in server.call("read", page="Home")


def test_input_is_read_no_further_than_its_limit(vault, tmp_path):
    stream = io.BytesIO(b"a" * 10_000_000)
    with pytest.raises(InvalidInputError, match="2 MiB"):
        validation.page_text(stream)
    assert stream.read()
    huge = save(tmp_path, "huge.md", "")
    os.truncate(huge, 64 << 20)
    with pytest.raises(InvalidInputError, match="2 MiB"):
        ProcessApi(vault).add_routine(huge)
    with pytest.raises(InvalidInputError, match="16 MiB"):
        bench.read_cases(huge, "vault", None)


def test_a_large_import_stops_at_one_commit_and_the_next_brings_the_rest(vault, tmp_path, monkeypatch):
    monkeypatch.setattr(loader, "_COMMIT_BYTES", 25)
    wiki = {f"{name}.png": name.encode() * 10 for name in "abc"}
    for name, data in wiki.items():
        save(tmp_path / "wiki", name, data)
    first, second = (vault.import_from(tmp_path / "wiki") for _ in range(2))
    assert (first.files, second.files) == (["a.png", "b.png"], ["c.png"])
    assert "Import again" in first.skipped[0].message
    assert files(vault).items() >= wiki.items()
