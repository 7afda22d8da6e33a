"""Words that say little about a subject. A small vault makes them look rare, so its own statistics cannot tell."""

from collections.abc import Collection
from functools import cache

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from vaultmem.index import analysis

_CONVERSATION = """able above actually ahead almost along already alright although always another anymore anyone
    anything anyway around ask away back bad based basically behind below best better big bit cant certain clear
    clearly come completely continue correct correctly couldn current currently definitely didn didnt different
    directly doesn doesnt don done dont down earlier easy either else enough entire especially etc even ever every
    everything exactly example fine first found further get give go going gonna good got great guess happen hasn haven
    hello help hey hi hmm however idea im instead isn isnt issue ive keep kind know last later least leave left less
    let lets like likely little look lot made make many maybe mean mention mind much need never new next nice nothing
    now off oh ok okay old one ones otherwise part perfect perhaps place please pls point possible pretty previous
    probably problem proceed proper properly put quite rather ready real really reason recall remain remember remind
    rest right said say second see seem sense shouldn show similar simple simply since small something sorry sound
    specific start step still stuff suppose sure take talk tell thank thanks thats thing think though thought three
    together took try two understand unless use used useful via wait want wasn way well went whatever whats whether
    whole within without won wrong yeah yes yet yep yup nope cool lgtm agree agreed approve approved
    confirm confirmed retry resume ahead"""
_PROGRAMMING = """add address analyze app apply approach argument branch break bug build call case change check class
    clean code codebase command comment commit complete config context create data debug default define delete
    description design detail directory doc document documentation edit ensure error exist expect explain extract
    fail failure feature field file find finish fix folder follow format function generate git handle implement
    implementation improve include information input install investigate item line lint list log logic main merge
    message method missing module move name note number open option output parameter pass path plan pr project
    provide pull push read refactor reference relevant remove rename replace repo repository request require result
    return revert review rule run script section set source spec state status structure suggest summary support
    system task test time tool type update user value variable verify version work write"""

_ERRANDS = """add all apply branch build change check code commit create finish fix implement lint merge open option
    plan pr push rebase request pull review revert run ship test update work 提交 修复 运行 测试 推送 合并 続けて
    お願いします コミット 了解 承認 네 좋아요 계속 진행 승인 커밋 해줘 해주세요"""
_CHINESE = """请 帮 帮我 我 我们 你 他 它 这 这个 那 那个 这里 这些 一下 一个 什么 怎么
    为什么 如何 哪 哪些 可以 能 要 需要 想
    现在 然后 继续 还 再 先 把 给 看 看看 的 了 是 不 不是 没有 吗 呢 吧 在 有 和 就 都 也 好 谢谢
    行 对 嗯 同意 批准 确认 开始"""
_CHINESE_PROGRAMMING = "代码 文件 测试 修改 修复 检查 运行 提交 问题 错误 函数 添加 删除 更新 项目"
# For each language: its stemmer, and words that only steer an agent. Its stop words come from a library.
_STEERING = {
    "de": "german bitte danke passt genehmigt einverstanden mach ändern weitermachen fortfahren committe schön",
    "es": "spanish vale dale gracias favor listo aprobado acuerdo haz hazlo continúa adelante cambiar perfecto",
    "fr": "french oui accord approuvé continue fais peux changer corriger parfait plaît vas",
    "it": "italian grazie procedi continua approvato fallo puoi cambiare correggere perfetto vai",
    "nl": "dutch graag bedankt akkoord doorgaan doe veranderen prima goedgekeurd",
    "pt": "portuguese sim obrigado favor aprovado continue faça mudar corrigir perfeito pronto",
    "ru": "russian давай продолжай сделай делай исправь измени спасибо пожалуйста одобряю согласен отлично ладно",
    "sv": "swedish tack fortsätt godkänd ändra kör",
    "tr": "turkish evet tamam devam onaylandı lütfen teşekkürler değiştir",
}
_FOREIGN_SHARE = 0.6  # of a text's words: with fewer that are no common English ones, it is English
CONVERSATION, PROGRAMMING = 0.1, 0.4


@cache
def _weights(*, is_ascii: bool) -> dict[str, float]:
    terms = analysis.stems if is_ascii else analysis.all_terms
    conversation, programming = (_CONVERSATION, _PROGRAMMING) if is_ascii else (_CHINESE, _CHINESE_PROGRAMMING)
    return dict.fromkeys(terms(programming), PROGRAMMING) | dict.fromkeys(terms(conversation), CONVERSATION)


def specificity(term: str) -> float:
    """Return 1 for a term that is particular to its subject, and less for one that any request may hold."""
    if min(term) >= "\u3040" and max(term) <= "\u309f":  # hiragana alone: particles and endings
        return CONVERSATION
    return _weights(is_ascii=term.isascii()).get(term, 1.0)


def particular_terms(text: str, *, without: Collection[str] = ()) -> set[str]:
    """Return the stems that say something of the text's subject, other than those of the words in `without`."""
    stems = analysis.stems(" ".join(set(analysis.words(text)).difference(analysis.STOP_WORDS, without)))
    return {stem for stem in stems if specificity(stem) > CONVERSATION}


def foreign_filler(text: str) -> set[str]:
    """Return the terms of the text that are stop words or steering words in its language, if that is not English."""
    words = analysis.words(text[:2000])
    others = {word for word in words if word not in analysis.STOP_WORDS and specificity(_term(word)) == 1}
    if not others or (len(others) < len(words) * _FOREIGN_SHARE and all(map(str.isascii, others))):
        return set()
    filler = max(({word for word in others if _is_filler(word, language)} for language in _STEERING), key=len)
    # One such word may be English too, as "die" and "war" are.
    is_foreign = len(filler) > 1 or filler == others or not all(map(str.isascii, filler))
    return set(map(_term, filler)) if is_foreign else set()


def only_steers(text: str) -> bool:
    """Whether a prompt has no word of its own subject, as "approved" and "commit it" do not."""
    terms = {_term(word) for word in analysis.words(text[:2000]) if word not in analysis.STOP_WORDS}
    own = {term for term in terms - _errands() if specificity(term) > CONVERSATION and not term.isdigit()}
    return not (own and own - foreign_filler(text))


@cache
def _errands() -> set[str]:
    return set(analysis.all_terms(_ERRANDS))


def _term(word: str) -> str:
    return "".join(analysis.stems(word)[:1]) or word


def _is_filler(word: str, language: str) -> bool:
    stop_words, steering, stemmer = _language(language)
    return word in stop_words or not steering.isdisjoint(stemmer.analyze(word))


@cache
def _language(code: str) -> tuple[set[str], set[str], TextAnalyzer]:
    import stopwordsiso

    name, *steering = _STEERING[code].split()
    stemmer = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.stemmer(name)).build()
    return stopwordsiso.stopwords(code), set(stemmer.analyze(" ".join(steering))), stemmer
