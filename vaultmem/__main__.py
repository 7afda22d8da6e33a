"""The `vaultmem` program. A hook runs at every prompt, so it goes round the command line's imports."""

import sys


def main() -> None:
    arguments = sys.argv[1:]
    if _is_hook(arguments):
        from vaultmem.hooks.process import run

        run(arguments)
    from vaultmem import cli

    cli.main()


def _is_hook(arguments: list[str]) -> bool:
    """Also with wrong flags before it: a usage error would block the user's prompt."""
    if "hook" not in arguments or {"-h", "--help"} & set(arguments):
        return False
    before = ["", *arguments[: arguments.index("hook")]]
    if before[-1] == "--vault":  # a vault of that name, or an empty shell variable
        return not any(map(str.isalpha, arguments[len(before) :][:1])) or "hook" in arguments[len(before) :]
    return all(before[n].startswith("-") or before[n - 1].startswith("-") for n in range(1, len(before)))


if __name__ == "__main__":
    main()
