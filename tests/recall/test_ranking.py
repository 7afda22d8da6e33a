import json
import os
import time

import pytest

from tests.helpers import run, save, store_of
from vaultmem import InvalidInputError
from vaultmem.admin import bench
from vaultmem.base import tokens
from vaultmem.index import scan, workers
from vaultmem.index.parse import Job, parse_page
from vaultmem.recall.pipeline import retrieve
from vaultmem.recall.policy import RECALL, SEARCH, Request
from vaultmem.recall.query import Query
from vaultmem.replies import recall as recall_replies

TEXT = "The walrus cache is flushed every night."


def ranked(source, query, policy=RECALL):
    return list(dict.fromkeys(found.page.path for found in retrieve([source], Request(query), policy).kept))


def paths(vault, query, **options):
    return list(dict.fromkeys(passage.path for passage in vault.recall(query, **options).passages))


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("kuberentes", "We run Kubernetes."),
        ("deploymnet", "The deployment is slow."),
        ("ostgres", "We chose Postgres."),
        ("what did we buy", "We bought a rack."),
        ("ice cream", "Icecream on Fridays."),
        ("Datenbankmigration", "Die Migration der Datenbank dauert."),
        ("сервером", "Настройка сервера закончена."),
        ("configuraciones", "La configuración cambió."),
        ("8 May 2023", "Outage on 2023-05-08."),
        ("2023-05-08", "Outage on May 8, 2023."),
    ],
)
def test_other_forms_of_the_same_words(source, query, text):
    both = source({"Right.md": text, "Decoy.md": "Something else, in 2023 and on the 8th."})
    assert ranked(both, query)[0] == ranked(both, query, SEARCH)[0] == "Right.md"


def test_a_word_that_matches_is_no_typo_and_a_short_one_is_not_guessed(source):
    both = source({"A.md": "postgres chest", "B.md": "pestgres"})
    assert ranked(both, "postgres") == ["A.md"]
    assert ranked(both, "chess") == []


def test_every_spelling_of_a_date_finds_the_others(source):
    spellings = ["2023-05-08", "2023年5月8日", "8 May 2023", "May 8, 2023"]
    days = source({f"{name}.md": f"It was on {day} that we flew." for name, day in zip("ABCD", spellings, strict=True)})
    assert [len(ranked(days, spelling)) for spelling in spellings] == [4] * 4


def test_a_named_day_opens_its_journal(vault):
    os.utime(save(vault, "Journal 2023-05-08.md", "---\ntype: journal\n---\n- Swapped a disk\n"), (1e9, 1e9))
    assert paths(vault, "disk") == []
    assert paths(vault, "what happened on 8 May 2023?") == ["Journal 2023-05-08.md"]


@pytest.mark.parametrize(
    ("query", "right", "decoy"),
    [
        ("迁移", "数据库迁移前先备份", "移动迁徙"),
        ("数据库迁移步骤", "数据库迁移前先备份", "数学"),
        ("データベース", "新しいデータベースを作る", "ベース"),
        ("OPS-0192", "Closed OPS-0192 after a long and winding week.", "OPS OPS 0192 and OPS-0193"),
        ("3.11.4", "We pin Python 3.11.4 on all of the build hosts.", "3 11 4, or 3.11.40, 4.11.3, 31.1.4"),
        ("std::mem", "Swap them with std::mem::swap when it is needed.", "std mem, mem std"),
        ("--no-cache", "Build with --no-cache when layers have gone stale.", "No cache, no-cache, cache."),
        ("rm -rf", "Never run rm -rf on the shared volume by hand.", "rm rf, rf rm"),
        ("getUserById", "Call get_user_by_id first.", "Get a user."),
        ("user name", "It reads userName.", "A name."),
        ("retrying deployments", "We retry a deployment twice.", "Retro."),
        ("C++", "Written in C++ long ago, by many hands.", "C, C and C#"),
        ("grosse", "Größe", "Klein"),
        ("the who", "The Who played.", "Nobody played."),
    ],
)
def test_the_exact_match_is_first(source, query, right, decoy):
    both = source({"Right.md": right, "Decoy.md": decoy})
    assert ranked(both, query)[0] == ranked(both, query, SEARCH)[0] == "Right.md"


@pytest.mark.parametrize("winner", ["Aa.md", "Bb.md"])
@pytest.mark.parametrize("edge", ["confidence", "recency", "use", "link"])
def test_tie_breakers(vault, edge, winner):
    for name in ("Aa.md", "Bb.md"):
        level = "high" if edge == "confidence" and name == winner else "low"
        file = save(vault, name, f"---\nconfidence: {level}\n---\n{TEXT}")
        if edge == "recency" and name != winner:
            os.utime(file, (time.time() - 3e7,) * 2)
    if edge == "use":
        vault.read(winner)
    if edge == "link":
        save(vault, "Walrus cache.md", f"Walrus cache.\n\n## See\n[[{winner}]]")
    assert next(path for path in paths(vault, "walrus cache") if " " not in path) == winner
    assert vault.recall("walrus cache") == vault.recall("walrus cache")


def test_frontmatter_comes_first_only_if_it_was_asked_about(vault):
    save(vault, "Walrus.md", "---\nowner: Ada\n---\nIt sleeps on the ice for most of the day, and eats clams at night.")
    assert [vault.recall(query).passages[0].section for query in ("walrus", "walrus owner")] == ["", "(properties)"]


def test_weak_passages_are_no_padding(vault):
    save(vault, "Right.md", TEXT)
    for number in range(20):
        save(vault, f"Other {number}.md", "Something about the night.")
    assert paths(vault, "when is the walrus cache flushed at night?") == ["Right.md"]


def test_passages_of_one_page_share_a_heading(vault):
    save(vault, "P.md", "## One\nwalrus\n\n## Two\nnothing\n\n## Three\nwalrus walrus\n")
    reply = recall_replies.recall(vault.recall("walrus"))
    assert reply.count("P.md") == 1
    assert reply.index("> One") < reply.index("[> Three]")


# Each count is o200k_base's.
@pytest.mark.parametrize(
    ("text", "true"),
    [
        ("We moved the job queue to Postgres in March, because Redis lost jobs whenever it failed over.", 20),
        ("def retry(job_id: int) -> None:\n    queue.put(jobs[job_id], delay=2 ** tries)\n", 25),
        ("数据库迁移前先备份，然后在凌晨两点停止所有写入。", 17),
        ("Die Warteschlange läuft seit März auf Postgres, weil Aufträge verloren gingen.", 17),
        ("Очередь задач переехала на Postgres в марте, потому что задачи терялись.", 21),
        ("commit 9f2c41e07ab3 on 2026-03-14, id 550e8400-e29b-41d4-a716-446655440000", 40),
    ],
)
def test_the_estimate_is_near_the_true_count(text, true):
    is_latin = max(text) < "\u0400"
    assert true <= tokens.count(text) <= (1.2 if is_latin else 1.5) * true


def test_workers_index_as_one_process_does(vault, monkeypatch):
    for number in range(90):
        save(vault, f"P{number}.md", f"---\ntags: [t{number}]\n---\nwalrus 海象 {'seal ' * number} [[P1]]")
    save(vault, "picture.png", b"\x89")
    alone = vault.search("seal 海象", limit=99), vault.read("P1")
    monkeypatch.setattr(scan, "_WORTH_WORKERS", 2)
    vault.index(rebuild=True)
    assert (vault.search("seal 海象", limit=99), vault.read("P1")) == alone


def test_a_worker_that_dies_costs_no_page(monkeypatch):
    start = workers._start

    def dying():
        (worker := start()).kill()
        return worker

    monkeypatch.setattr(workers, "_start", dying)
    jobs = [Job(f"P{number}.md", b"text", False, True, True) for number in range(100)]
    assert list(workers.parse_in_workers(jobs)) == list(map(parse_page, jobs))


@pytest.mark.e2e
def test_bench(vault, tmp_path):
    save(vault, "notes/A.md", TEXT)
    save(vault, "B.md", "A cache of seals.")
    rows = [
        {"question": "walrus cache", "pages": ["notes/A.md"], "evidence": ["flushed  every night", "absent"]},
        {"question": "seals and their cache or the night", "pages": ["A", "Home.md"]},
        {"question": "zebra", "pages": "Gone.md", "evidence": []},
    ]
    file = save(tmp_path, "q.jsonl", ("\r\n".join(map(json.dumps, rows)) + "\r\n\r\n").encode("utf-16"))
    result = json.loads(run("--vault", vault.path, "bench", file, "--json").stdout)
    scores = [result[key] for key in ("hit_at_1", "hit_at_5", "all_pages_at_5", "recall_at_5", "mrr", "evidence")]
    assert scores == [0.3333, 0.6667, 0.3333, 0.5, 0.5, 0.5]
    assert result["misses"] == ["zebra"]
    assert "Gone.md" in result["notes"][0]
    assert 1000 < result["session_tokens"] - result["reply_tokens"] < 2300
    assert store_of(vault).state.counts.all("visit") == {}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no question"),
        ('{"question": "a", "pages": ["b"]}\n{"question": "a"}', "line 2"),
        ("[1]", "line 1"),
        ('{"vault": "x", "question": "a", "pages": ["b"]}\n{"vault": "y", "question": "a", "pages": ["b"]}', "--only"),
    ],
)
def test_a_bad_questions_file(tmp_path, text, message):
    with pytest.raises(InvalidInputError, match=message):
        bench.read_cases(save(tmp_path, "q.jsonl", text), "vault", None)


@pytest.mark.parametrize(
    ("query", "is_short"),
    [
        ("消息队列", True),
        ("walrus cache", True),
        ("发布之前需要怎样备份数据库", False),
        ("キャッシュを毎晩消去する方法は", False),
    ],
)
def test_only_a_short_query_gets_the_bonus_for_an_exact_match(query, is_short):
    assert bool(Query(query).exactness(f"See {query} below.")) == is_short
