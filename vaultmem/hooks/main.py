"""`vaultmem hook`: one event in, one JSON object out, exit 0 whatever happens.

Everything that the prompt and tool events import is kept small; docs/architecture.md has the rules.
"""

import gc
import json
import os
import sys

from vaultmem.base import timeouts
from vaultmem.clients import names
from vaultmem.clients.client import Client
from vaultmem.clients.events import Event, Payload, Reply, absolute
from vaultmem.errors import InvalidInputError, VaultError
from vaultmem.hooks.dispatch import handle, try_out
from vaultmem.state import hook_errors

_SECONDS = 4.0
_MAX_INPUT_BYTES = 8 << 20  # parsed, it can take many times as much memory
_TRIALS = ("--prompt", "--error", "--file", "--event")
_VALUED, _FLAGS = ("--vault", "--client", "--cwd", *_TRIALS), ("--explain", "--json")


def run(arguments: list[str]) -> None:
    """Answer the event on standard input, and end the process."""
    gc.disable()  # the process is short, and mostly imports
    try:
        stage = [hook_errors.INPUT]
        try:
            text = timeouts.call_with_timeout(_SECONDS, lambda: _answer(arguments, stage))
        except TimeoutError:
            text = "{}"
            _report(stage[0], f"It timed out after {_SECONDS:.0f} seconds.")
        sys.stdout.buffer.write(f"{text}\n".encode(errors="replace"))
        sys.stdout.flush()
    finally:
        os._exit(0)


def _answer(arguments: list[str], stage: list[str]) -> str:
    try:
        options = _options(arguments)
        stage[0] = "" if options.keys() & {"--explain", *_TRIALS} else stage[0]
        trial, *others = [name for name in _TRIALS if name in options] or [""]
        if others:
            raise InvalidInputError(f"Give {trial} or {others[0]}, not both.")
        if trial:
            text = os.fsencode(options[trial]).decode(errors="replace")
            event = Event.made_up(trial[2:], text, options.get("--cwd", ""))
            return _try(event, names.named(options.get("--client", "claude")), options)
        data = _read_input()
        if data is None:
            _report("", f"The event is over {_MAX_INPUT_BYTES >> 20} MiB, and was skipped.")
            return "{}"
        payload = Payload.parse(data)
        client = names.sender_of(payload, options.get("--client"))
        event = client.event(payload)
        event.folder = absolute(options["--cwd"]) if "--cwd" in options else event.folder
        if "--explain" in options:
            return _try(event, client, options)
        stage[0] = event.name
        entry = options.get("--client", "plugin") if client.name in names.READ_CLAUDES_HOOKS else ""
        reply = handle(event, client.agent, options.get("--vault"), entry)
        hook_errors.clear(event.name)
        return json.dumps(client.answer(reply, payload.name))
    except BaseException as error:  # Tantivy's panics are no Exception
        _report(stage[0], str(error) if isinstance(error, VaultError) else f"{type(error).__name__}: {error}")
        return "{}"


def _read_input() -> bytes | None:
    """Return the input, or None if it is too large. It is read to its end, or the client's write would fail."""
    data = sys.stdin.buffer.read(_MAX_INPUT_BYTES + 1)
    if len(data) <= _MAX_INPUT_BYTES:
        return data
    while sys.stdin.buffer.read(1 << 20):
        pass
    return None


def _options(arguments: list[str]) -> dict[str, str]:
    options = {}
    while arguments:
        (name, equals, value), arguments = arguments[0].partition("="), arguments[1:]
        if name in _VALUED and not equals and arguments:
            value, arguments = arguments[0], arguments[1:]
        elif name not in ("hook", *_FLAGS, *(_VALUED if equals else ())):
            raise InvalidInputError(f"{name[:40]!r} is no option, or lacks its value. See `vaultmem hook --help`.")
        options[name] = value
    if options.get("--client", "claude") not in names.HOOKED:
        raise InvalidInputError(f"--client must be one of {', '.join(names.HOOKED)}. Run `vaultmem install` again.")
    return options


def _try(event: Event, client: Client, options: dict[str, str]) -> str:
    context, notice, reasons = try_out(event, client.agent, options.get("--vault"))
    output = client.answer(Reply(context, notice=notice), event.name)
    if "--explain" not in options:
        return json.dumps(output)
    if "--json" in options:
        return json.dumps(output | {"reasons": reasons})
    return "\n".join([*reasons, "", context or "Nothing would be injected."])


def _report(stage: str, message: str) -> None:
    from vaultmem.text.secrets import masked

    message = masked(message)[:500]
    if stage:
        hook_errors.record(stage, message)
    if sys.stderr:
        print(f"vaultmem hook: {message}", file=sys.stderr, flush=True)
