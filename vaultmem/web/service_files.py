"""Generate a systemd, launchd or Task Scheduler definition that keeps the server running. It holds no credential."""

import getpass
import os
import plistlib
import re
import subprocess
from pathlib import Path
from xml.sax.saxutils import escape

from vaultmem.clients import shell
from vaultmem.clients.config_entries import Target
from vaultmem.text import secrets
from vaultmem.web.address import Address

# So that the service finds the same settings, git and network as the shell that printed it.
_KEPT = ("PATH", "VAULTMEM_SERVE_HOSTS", *shell.SETTINGS, *shell.PROXIES)
_ENVIRONMENT_FILE = ".config/vaultmem/service.env"
_UNIT = """\
# Save as ~/.config/systemd/user/vaultmem.service, then: systemctl --user enable --now vaultmem
[Unit]
Description=vaultmem server

[Service]
ExecStart={command}
{environment}EnvironmentFile=-%h/{environment_file}
Restart=on-failure
RestartSec=5
NoNewPrivileges=true

[Install]
WantedBy=default.target
"""
# Without an XML declaration, since the shell that saves it chooses the encoding.
_TASK = """\
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>{description}</Description></RegistrationInfo>
  <Triggers><LogonTrigger><UserId>{user}</UserId></LogonTrigger></Triggers>
  <Principals><Principal><UserId>{user}</UserId><LogonType>InteractiveToken</LogonType></Principal></Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>10</Count></RestartOnFailure>
  </Settings>
  <Actions><Exec><Command>{program}</Command><Arguments>{arguments}</Arguments></Exec></Actions>
</Task>
"""


def definition(manager: str, root: Path, address: Address, *, alone: bool = True, read_only: bool = False) -> str:
    command = Target(root, None, alone=alone).command(
        "serve", "--listen", address.authority, *["--read-only"] * read_only
    )
    given = {name: os.environ[name] for name in (*_KEPT, *shell.TOKENS) if os.environ.get(name)}
    if "com.apple.launchd" in given.get("SSH_AUTH_SOCK", ""):  # macOS gives each login a new one, and passes it on
        del given["SSH_AUTH_SOCK"]
    if manager == "windows":
        return _task(command, [name for name in given if name != "PATH"])
    environment = {name: safe for name, value in given.items() if (safe := _without_credential(name, value))}
    left_out = ", ".join(name for name, value in given.items() if environment.get(name) != value)
    note = left_out and f"The credentials in {left_out} are left out."
    return _unit(command, environment, note) if manager == "systemd" else _job(command, environment, note)


def _without_credential(name: str, value: str) -> str:
    """Strip a variable's credential. A proxy keeps its address and user, so git's credential helper can be asked."""
    if name in shell.PROXIES:
        return re.sub(r"\A(\w+://)?(?:([^:@]*):)?.*@", _user_only, value, flags=re.S)
    return "" if name in shell.TOKENS or "sshpass" in value or secrets.find(value) else value


def _user_only(login: re.Match[str]) -> str:
    return (login[1] or "") + (f"{login[2]}@" if login[2] else "")


def _unit(command: list[str], environment: dict[str, str], note: str) -> str:
    lines = [f"Environment={_quoted(f'{name}={value}')}\n" for name, value in environment.items()]
    if note:
        lines.append(f"# {note} Set them in ~/{_ENVIRONMENT_FILE}, readable only by you.\n")
    return _UNIT.format(
        command=" ".join(_quoted(word).replace("$", "$$") for word in command),
        environment="".join(lines),
        environment_file=_ENVIRONMENT_FILE,
    )


def _job(command: list[str], environment: dict[str, str], note: str) -> str:
    job = {
        "Label": "vaultmem",
        "ProgramArguments": command,
        "EnvironmentVariables": environment,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "StandardErrorPath": str(Path.home() / "Library" / "Logs" / "vaultmem.log"),
    }
    comment = note and f"<!-- {note} Store them with git's credential helper, or use `launchctl setenv`. -->\n"
    return plistlib.dumps(job).decode().replace("<plist", f"{comment}<plist", 1)


def _task(command: list[str], names: list[str]) -> str:
    """Return a Task Scheduler definition. A task cannot set variables, so it gets those of the user's account."""
    note = f" It needs these variables set for your account, as `setx` does: {', '.join(names)}." if names else ""
    fields = {
        "description": f"vaultmem server.{note}",
        "user": "\\".join(filter(None, [os.environ.get("USERDOMAIN"), getpass.getuser()])),
        "program": subprocess.list2cmdline([command[0].replace("/", "\\")]),
        "arguments": subprocess.list2cmdline(command[1:]),
    }
    task = _TASK.format_map({name: escape(value) for name, value in fields.items()})
    return task.encode("ascii", "xmlcharrefreplace").decode()


def _quoted(word: str) -> str:
    escaped = word.translate({ord("\\"): "\\\\", ord('"'): '\\"', ord("%"): "%%", ord("\n"): "\\n", ord("\r"): "\\r"})
    return word if all(char.isalnum() or char in "/._:=-" for char in word) else f'"{escaped}"'
