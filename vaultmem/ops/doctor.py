"""`doctor`: check the settings, the repository and the index, and name pages that cannot be read properly."""

from vaultmem.ops.lint import page_faults
from vaultmem.ops.repository_checks import repository_problems
from vaultmem.ops.skipped_files import left_out
from vaultmem.results.pages import CheckResult, Problem
from vaultmem.settings import config
from vaultmem.store.store import Store


def doctor(store: Store) -> CheckResult:
    store.index.check_disk(scan=True)
    store.index.update()
    store.index.fulltext.searchers()
    warnings = [Problem(path=config.VAULT_CONFIG, line=0, kind="config", message=text) for text in store.warnings()]
    warnings += [Problem(path="semantic", line=0, kind="config", message=text) for text in store.aids.faults()]
    pages = [*page_faults(store, remarks=True), *left_out(store)]
    return CheckResult(problems=[*warnings, *repository_problems(store), *pages])
