import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from chatcore.text import decode, fence

FRENCH = '# Le café est prêt à être servi.\r\nname = "François"\n'


@pytest.mark.parametrize(
    ("bom", "encoding", "text"),
    [
        (b"", "utf-8", FRENCH),
        (codecs.BOM_UTF8, "utf-8", FRENCH),
        (codecs.BOM_UTF16_LE, "utf-16-le", FRENCH),
        (codecs.BOM_UTF16_BE, "utf-16-be", FRENCH),
        (codecs.BOM_UTF32_LE, "utf-32-le", FRENCH),
        (b"", "utf-16-le", FRENCH),
        (b"", "latin-1", FRENCH),
        (b"", "cp1252", 'price = "5 €"  # “Größe”\n'),
        (b"", "cp1251", "# Эта функция возвращает список пользователей\n"),
        (b"", "cp932", "# この関数はユーザーの一覧を返します\n"),
        (b"", "utf-8", ""),
        (codecs.BOM_UTF8, "utf-8", ""),
    ],
)
def test_text_reads_right_and_writes_back_however_it_was_saved(bom, encoding, text):
    data = bom + text.encode(encoding)
    decoded = decode(data)
    assert decoded.text == text
    assert decoded.encode(text) == data
    assert decoded.encode(text + "x") == data + "x".encode(encoding)


@pytest.mark.parametrize(
    "text",
    ["é", "\n", "\x1b[31mred\x1b[0m", "MZ\n", "# coding: latin-1\né", "a" * 300_000 + "é"],
    ids=lambda text: ascii(text[:12]),
)
def test_utf8_that_misleads_detectors_is_read_as_utf8(text):
    assert decode(text.encode()).text == text


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
def test_all_valid_utf8_is_read_as_utf8(text):
    assert decode(text.encode()).text == text


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"\0" * 99, bytes(range(256))])
def test_binary_is_none(data):
    assert decode(data) is None


@given(st.binary())
def test_any_bytes_are_binary_or_text_that_can_be_sent(data):
    decoded = decode(data)
    assert decoded is None or b"\0" not in decoded.text.encode()


@pytest.mark.parametrize(
    ("encoding", "comment"),
    [
        ("gbk", "计算订单总价"),
        ("big5", "庫存不足時返回錯誤"),
        ("cp932", "合計を計算する ①"),
        ("euc_jp", "在庫が足りない場合"),
        ("cp949", "합계를 계산한다"),
        ("cp1252", "Año de emisión"),
        ("cp1252", "Größe prüfen"),
        ("cp1251", "Считает сумму"),
        ("cp1255", "מחשב את הסכום"),
        ("cp874", "คำนวณยอดรวม"),
    ],
)
def test_one_comment_in_mostly_ascii_source_is_read_right(encoding, comment):
    text = f"// {comment}\n" + "int total = compute(items);\n" * 200
    decoded = decode(text.encode(encoding))
    assert (decoded.text, decoded.encode(text)) == (text, text.encode(encoding))


@given(st.text("`~a \n"))
def test_a_fence_holds_any_text_whole(text):
    [block] = MarkdownIt().parse(fence(text, "md"))
    assert (block.info, block.content) == ("md", text.removesuffix("\n") + "\n")
