"""Carry out `setup`'s plan. A step that fails does not stop the others."""

import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from vaultmem.api.full import Api
from vaultmem.api.public import init_vault, translate_errors
from vaultmem.clients import names, planning
from vaultmem.clients.planning import Setup, Step
from vaultmem.errors import VaultError
from vaultmem.replies import imports
from vaultmem.replies.text import plural
from vaultmem.results.recall import RecallResult
from vaultmem.settings import config, project
from vaultmem.settings.caller import Caller

_BUDGET, _TRIED, _QUERY_WORDS = 300, 8, 8

Outcome = tuple[str, str]  # what was done, and how to undo it; the second is empty if nothing changed


def run(
    plan: Setup, caller: Caller, is_wanted: Callable[[Step], bool], progress: Callable[[str, int, int], None] | None
) -> Setup:
    first, *others = plan.steps
    wanted = [*map(is_wanted, others)]
    made = _make_vault(first)
    with Api.open(plan.path if plan.is_alone else None, caller) as api:
        api.report_progress(progress)
        runner = _Runner(plan, api)
        steps = [
            runner.take(step) if yes else replace(step, state="declined")
            for step, yes in zip(others, wanted, strict=True)
        ]
        query, found = _first_recall(api.for_caller(caller._replace(counts_visits=False)), runner.imported)
    return replace(
        plan, dry_run=False, steps=[made, *steps], query=query, recall=found, notes=[*plan.notes, *runner.notes]
    )


def _make_vault(step: Step) -> Step:
    root = Path(step.name)
    was_vault, had_files = (root / config.VAULT_CONFIG).exists(), root.is_dir() and any(root.iterdir())
    ours = " and ".join(name for name in (".vaultmem", ".git") if not (root / name).exists())
    init_vault(root)
    if was_vault:
        return replace(step, state="unchanged", outcome=f"The vault is at {planning.short(root)}.")
    what = f"{ours} in that folder" if had_files else "that folder"
    undo = f"delete {what}, and the line `vault` in {planning.short(config.user_config_path())}"
    return replace(
        step,
        state="done",
        outcome=f"{'Adopted' if had_files else 'Made'} a vault at {planning.short(root)}.",
        undo=undo,
    )


class _Runner:
    def __init__(self, plan: Setup, api: Api) -> None:
        self._plan, self._api = plan, api
        self._command = shlex.join(["vaultmem", *(["--vault", plan.path] if plan.is_alone else [])])
        self.imported: list[str] = []
        self.notes: list[str] = []

    def take(self, step: Step) -> Step:
        actions = {
            "client": self._client,
            "model": self._model,
            "import": self._import,
            "docs": self._docs,
            "sessions": self._sessions,
        }
        try:
            with translate_errors():
                outcome, undo = actions[step.kind](step.name)
        except VaultError as error:
            return replace(step, state="failed", outcome=f"Failed: {step.plan}. {error}")
        return replace(step, state="done" if undo else "unchanged", outcome=outcome, undo=undo)

    def _client(self, name: str) -> Outcome:
        done = planning.wire(name, Path(self._plan.path), is_alone=self._plan.is_alone, dry_run=False)
        title = names.named(name).title
        self.notes += [note for note in done.notes if done.changes and "vaultmem import" not in note]
        return (
            (f"Connected {title}.", f"`vaultmem uninstall {name}`") if done.changes else (f"{title} is connected.", "")
        )

    def _model(self, name: str) -> Outcome:
        is_there, told = self._api.download_model()
        undo = f"set `semantic = false` in {planning.short(config.user_config_path())}"
        return " ".join(told) or f"{name} is there.", undo if is_there else ""

    def _import(self, path: str) -> Outcome:
        result, name = self._api.import_from(path), planning.short(Path(path))
        self.imported += result.files
        self.notes += [
            f"{name}: skipped {one.path}: {one.message}" for one in result.skipped if not imports.is_routine(one)
        ]
        if not result.commit:
            return f"{name} has nothing new to import.", ""
        return f"Imported {plural(result.pages, 'page')} from {name}.", f"`{self._command} undo {result.commit[:12]}`"

    def _docs(self, folder: str) -> Outcome:
        user = config.load_user_config()
        key = project.own_key(self._api.caller, self._api.path, user)
        config.set_user_key(("docs", key), [*user.docs.get(key, []), folder])
        return (
            f"{folder} is recalled from the repository.",
            f"remove it from `[docs]` in {planning.short(config.user_config_path())}",
        )

    def _sessions(self, key: str) -> Outcome:
        result = self._api.import_from(sessions=True)
        undo = f"`{self._command} inbox drop --project {shlex.quote(key)} --kind lesson`, and with `--kind instruction`"
        return imports.imported(result), undo if result.proposals else ""


def _first_recall(api: Api, imported: list[str]) -> tuple[str, RecallResult | None]:
    """Ask for the subject of one of the user's own pages, and return the first question that brings that page."""
    recent = sorted(api.search(limit=200).results, key=lambda hit: (hit.vault != "repo", hit.path not in imported))
    for hit in recent[:_TRIED]:
        page = api.read(hit.address)
        lines = page.content.rpartition("\n---\n")[2].splitlines()
        headings = [line.lstrip("# ") for line in lines if line.startswith("# ") and len(line.split()) > 3]
        sentences = [line.lstrip("-* ") for line in lines if len(line) > 12 and line[0] not in "#`|<@"]
        query = " ".join(next(iter([*headings, *sentences]), hit.title).split()[:_QUERY_WORDS])
        if (found := api.recall(query, budget=_BUDGET)).passages and found.passages[0].address == hit.address:
            return query, replace(found, notes=[])  # such as that the new pages are still being embedded
    return "", None
