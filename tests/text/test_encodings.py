import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vaultmem.errors import InvalidInputError
from vaultmem.text.encoding import decode, text_of

SAMPLES = [
    ("gbk", "升级之前先保存日志"),
    ("big5", "升級之前先保存日誌，然後重新啟動服務"),
    ("cp932", "更新の前にログを保存する"),
    ("euc_jp", "更新の前にログを保存する"),
    ("cp949", "업데이트 전에 로그를 저장하세요"),
    ("cp1251", "Перед обновлением сохраните журнал"),
    ("koi8-r", "Перед обновлением сохраните журнал"),
    ("cp1252", "café"),
    ("cp1252", "naïve résumé"),
    ("cp1252", "£5 and €6"),
    ("cp1252", "Die Größe ist „groß“"),
    ("utf-16-le", "Größe"),
    ("utf-16-be", "plain English"),
    ("utf-32", "Größe"),
    ("utf-8", "+/v8 ~{ \x1b$B <meta charset='koi8-r'> Ã©"),
    ("utf-8", "a NUL \0 in Größe"),
]


@pytest.mark.parametrize(("codec", "line"), SAMPLES)
def test_a_page_is_read_and_saved_in_its_own_encoding(codec, line):
    data = f"{line}\r\n".encode(codec)
    source = decode(data)
    assert source.text == f"{line}\n"
    assert text_of(data) == source.text
    assert source.encode(source.text * 2) == f"{line}\r\n{line}\r\n".encode(codec)


LINES = st.one_of(
    st.binary(max_size=30).map(lambda data: data.translate(None, b"\0\r\n")),
    st.sampled_from([line.encode(codec) for codec, line in SAMPLES if "utf" not in codec]),
    st.sampled_from(["缓存 Größe".encode(), "更新の前にログを保存する".encode("cp932") + b"\xfb\xfc"]),
)


@given(st.lists(st.tuples(LINES, st.sampled_from([b"\n", b"\r\n"])).map(b"".join), max_size=6), st.data())
def test_any_page_opens_and_an_edit_keeps_the_bytes_of_the_other_lines(lines, data):
    place = data.draw(st.integers(0, len(lines)))
    before, after = b"# Top\n" + b"".join(lines[:place]), b"".join(lines[place:])
    source = decode(before + b"the old line\n" + after)
    assert source.encode(source.text.replace("the old line", "a new one")) == before + b"a new one\n" + after


@pytest.mark.parametrize(
    "data",
    [
        "The queue 缓存 is fine\n".encode("gbk"),
        "Zażółć gęślą jaźń\n".encode("cp1250"),
        "Było ciepło\n".encode("cp1250"),
        "İstanbul'da yağmur yağıyor\n".encode("cp1254"),
        "Перед обновлением сохраните журнал\n".encode("cp1251"),
    ],
)
def test_a_guessed_encoding_is_never_converted(data):
    source = decode(data)
    with pytest.raises(InvalidInputError, match="Save it as UTF-8"):
        source.encode(source.text + "✓")


def test_damaged_utf16_is_read_but_not_saved():
    source = decode("Größe\n".encode("utf-16") + b"x")
    assert source.text.startswith("Größe\n")
    with pytest.raises(InvalidInputError, match="damaged UTF-16"):
        source.encode(source.text)


def test_utf8_does_not_load_the_detector():
    code = "import sys, vaultmem.text.encoding as e; e.decode('\\u7f13'.encode()); print('chardet' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
