import subprocess


def git_merge(folder, base, a, b):
    """What `git merge-file` makes of three byte strings, or None if it stops at a conflict."""
    for name, data in (("base", base), ("a", a), ("b", b)):
        (folder / name).write_bytes(data)
    done = subprocess.run(["git", "merge-file", "-p", "a", "base", "b"], cwd=folder, capture_output=True)
    assert done.returncode < 128, done.stderr
    return None if done.returncode else done.stdout
