"""`doctor`: check the settings, the repository and the index, and name pages that cannot be read properly."""

from vaultmem.errors import VaultError
from vaultmem.ops.lint import page_faults
from vaultmem.ops.repository_checks import repository_problems
from vaultmem.ops.skipped_files import left_out
from vaultmem.results.pages import CheckResult, Problem
from vaultmem.settings import config
from vaultmem.settings.caller import Caller
from vaultmem.store.store import Store


def doctor(store: Store, caller: Caller) -> CheckResult:
    store.index.fulltext.searcher()
    warnings = [
        Problem(path=config.VAULT_CONFIG, line=0, kind="config", message=text) for text in store.warnings(caller)
    ]
    try:  # the reranker is not asked, since that would take the network
        if embedder := store.embedder():
            embedder.check()
    except VaultError as error:
        warnings.append(Problem(path="semantic", line=0, kind="config", message=str(error)))
    pages = [*page_faults(store, remarks=True), *left_out(store)]
    return CheckResult(problems=[*warnings, *repository_problems(store), *pages])
