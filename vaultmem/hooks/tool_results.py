"""What a tool call can bring memory for: the files that it read or edited, and a failed command's output."""

from vaultmem.base import commands
from vaultmem.clients.events import TOOL_FAILED, Event

READERS = "cat head tail sed nl less more bat awk grep rg Get-Content"


def touched_files(event: Event) -> list[str]:
    call = event.call
    if event.name == TOOL_FAILED or not any(name in call.command for name in READERS.split()):
        return call.read + call.edited
    from vaultmem.hooks.shell_reads import files_read_by

    return files_read_by(call.command, event.folder)


def failure_output(event: Event) -> str:
    """Return the output of a command that failed, or that may have. Empty for any other call."""
    call = event.call
    if call.code or not call.command:
        return call.output
    # What a command that only reads prints may look like an error, and be none.
    runs = commands.command_words(call.command)[:1] not in ([], ["vaultmem"])
    return call.output if runs and (call.code is None or commands.has_failed(call.command, call.output, 0)) else ""
