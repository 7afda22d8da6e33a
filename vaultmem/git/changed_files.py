"""The files that the work in a project's checkout has changed. It only reads."""

from pathlib import Path

from vaultmem.git.program import READ_ONLY, git_output, has_git

TRUNKS = ("main", "master", "trunk", "develop")

_SECONDS = 0.7
_MAX_COMMITS = 30


def changed_files(checkout: Path, branch: str) -> list[str]:
    """Return the uncommitted files, then those of the commits that no trunk has. Empty if git cannot tell in time."""

    def output(*arguments: str) -> list[str]:
        found = git_output(checkout, *READ_ONLY, *arguments, timeout=_SECONDS) if has_git() else None
        return [name for name in (found or b"").decode(errors="replace").replace("\n", "\0").split("\0") if name]

    paths = [entry[3:] for entry in output("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules")]
    if branch not in TRUNKS:
        patterns = [f"refs/{place}/{name}" for place in ("heads", "remotes/*") for name in (*TRUNKS, "HEAD")]
        if trunks := output("for-each-ref", "--format=%(objectname)", *patterns):
            paths += output(
                "log",
                f"-{_MAX_COMMITS}",
                "--format=",
                "--name-only",
                "-z",
                "--no-renames",
                "--no-show-signature",
                "HEAD",
                "--not",
                *trunks,
                "--",
            )
    return [path for path in dict.fromkeys(paths) if not path.endswith("/")]
