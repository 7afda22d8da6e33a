from tests.helpers import git, settle


def known(memory, entity):
    return sorted(fact.text for fact in memory.inspect(entity).facts)


def recalled(memory, query, **options):
    return "\n".join(passage.text for passage in memory.vault.recall(query, **options).passages)


def commits(memory):
    return int(git(memory.vault, "rev-list", "--count", "HEAD"))


def meet(*memories):
    assert settle(*(memory.vault for memory in memories)).conflicts == []


def episode(memory, *observations, about="Queue", **ending):
    memory.episode("start")
    for content in observations:
        memory.episode("observe", content, about=about)
    return memory.episode("end", **ending)
