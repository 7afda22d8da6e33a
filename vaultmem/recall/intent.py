"""Decide whether a phrase found in a prompt is a request, or only a mention.

The patterns cover English and Chinese. In other languages every occurrence counts as a request.
"""

import re
from typing import NamedTuple

from vaultmem.base.regex import lazy


class Context(NamedTuple):
    """One clause, cut around the words that were found."""

    before: str
    found: str
    after: str
    reordered: bool


def _words(text: str) -> str:
    return rf"\b(?:{'|'.join(text.split())})\b"


_ARTEFACTS = _words(
    """scripts? functions? methods? class buttons? commands? docs? documentation readme comments? flags? endpoints?
    jobs? workflows? labels? tooltips? variables? typos? tests? sections? headings? changelog messages? pages?"""
)
_CHINESE_ARTEFACTS = "脚本|函数|方法|按钮|文档|注释|变量|页面|字段|菜单|单测|单元测试|标题|命令"
_NEGATED = lazy(
    r"\b(?:\w+n't|dont|not|never|no need|nobody|without|stop|skip|avoid|instead of|hold off|cancel|rather than)\b"
    r"(?! forget| you| we)(?:\s+\S+){0,4}\s*$"
    r"|(?:不要|不用|不必|不需要|不准|不许|(?<!能)不能|先不|暂不|暂时不|不是|无需|禁止|取消|不想|不打算"
    r"|(?<![分特区识个级类])别(?!忘|人|的)).{0,8}$"
)
_REPORTED = lazy(
    _words("why who already when\\sdid did\\s(?:you|we|anyone|someone) how\\s(?:long|often|many|much) last\\stime")
    + r"|\b(?:i|we|he|she|they|someone) (?:have |had |just )*\w+ed\b(?<!need)(?! to\b)"
    + r"|为什么|为啥|谁|已经|刚才|上次|什么时候|多久"
)
_ABOUT_AN_ARTEFACT = lazy(
    rf"{_ARTEFACTS} (?:to|that|which|for|about|called|named|saying|on)\b(?:\s+\S+){{0,3}}\s*$"
    r"|\b(?:rename|document|translate|mock|grep|spell|define)(?:\s+\S+){0,4}\s*$"
)
_RUNS_IT = lazy(_words("run use follow"))
# After a request comes nothing, or one of these. Any other word makes the phrase part of a longer noun, or a subject.
_MAY_FOLLOW = lazy(
    r"\s*(?:$|[^\sa-z_/-]|\S*[\d_]|\w+ly\b|"
    + _words(
        """a about across after again against ahead all and anyway as asap at away because before both but by during
        every first for from here if in instead into like next now of off ok okay on once one onto or out over per
        please pls plz quick real right since so soon starting step straight thank thanks that the then there this
        thx till to today together tomorrow tonight too under until up using via when where whenever while with
        without work works you your my our i we back service server environment env cluster database db repo branch
        app project instance"""
    )
    + ")"
)
_ENGLISH = lazy(_words("the to of for is was and my our you it please can why how with this that"))
_CHINESE_SUBJECT = lazy(
    rf"\s*(?:的(?!流程|步骤|事|话)|时|[之以]?[后前](?!记得)|过(?![来去])|完|{_CHINESE_ARTEFACTS}|失败|报错|出错|太|很|[是有]什么|有哪些"
    r"|了(?:吗|没)|[这那](?:个|几|句|段)|功能|逻辑|日志|记录|耗时|模板|里|中|不)"
)
_CHINESE_NOT_NOW = lazy(r"不用|不要|不急|先别|先不|已经|就不|就别|算了")
_PASSIVE = lazy(r"\b(?:needs?|should|must|ha(?:s|ve) to|due)\b")
_COURTESY = lazy(
    _words(
        """please pls can could would you we i let's lets now ok okay go ahead and then just it them time do need
        want me thanks"""
    )
    + "|请|帮我|帮忙|麻烦|现在|给我|吧|你|先|再|来|去|就|一下"
)
_ENDS_IT = lazy(r"\s*(?:$|[^\u4e00-\u9fff]|怎么|如何|[一吧掉好到下上起出过了吗呢啊]|看看)")
_JUST_NOT = lazy(r"(?<![要能可])不[^如妨然过]?\s*$")


def is_request(context: Context, phrase: str) -> bool:
    before, found, after, reordered = context
    if _NEGATED.search(before) or _NEGATED.search(found[:-1]) or _REPORTED.search(before + found):
        return False
    if _ABOUT_AN_ARTEFACT.search(before) and not _RUNS_IT.search(before):
        return False
    if _JUST_NOT.search(before) or _is_statement(found, phrase):
        return False
    if not (found + after).isascii() and (_CHINESE_SUBJECT.match(after) or _CHINESE_NOT_NOW.search(found + after[:6])):
        return False
    if not found.isascii():
        # 发布的新版本 is "the version that was released", and a verb that came last must end the thought.
        return bool(_ENDS_IT.match(after)) or not (reordered or (found[2:3] == "的" and phrase[2:3] != "的"))
    if reordered and not (_PASSIVE.search(found) or re.search(r"\b(?:get|have|need|want)\b(?: \S+){0,2} $", before)):
        return False
    return bool(_MAY_FOLLOW.match(after)) or not _ENGLISH.search(f"{before}{found}{after} {phrase}")


def without_courtesy(text: str) -> str:
    return _COURTESY.sub(" ", text)


def _is_statement(found: str, phrase: str) -> bool:
    """True if the phrase's verb is in the third person, as in "it fails over" for "fail over"."""
    said, verb = (re.match(r"[a-z]*", text.strip()) for text in (found, phrase))
    return bool(said and verb and verb[0] and said[0] in (f"{verb[0]}s", f"{verb[0]}es"))
