"""What HTML, Word and PDF files are read as."""

import re
import sys
from pathlib import Path

import docx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given, settings
from hypothesis import strategies as st

from camel_rp.core.passages.retrieval import Question
from camel_rp.sources.documents.formats import read_document
from camel_rp.sources.documents.index import Index
from camel_rp.sources.documents.passages import passages_of
from camel_rp.sources.documents.unreadable import Unreadable
from tests.support.documents import pdf


def read(content, name="a.html"):
    if content is not None:
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    ((_, markdown),) = read_document(name, Path(name), "utf-8", print)
    return markdown


def read_word(document):
    document.save("a.docx")
    return read(None, "a.docx")


def rows_of(markdown):
    lines = [line for line in markdown.split("\n") if line.startswith("| ") and not line.startswith("| ---")]
    return [line[2:-2].split(" | ") for line in lines]


def finds(markdown, question):
    index = Index.new()
    index.add(passages_of("a", markdown))
    return bool(index.search(Question(question), 1))


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("10<sup>6</sup> rows", "10⁶ rows"),
        ("10<sup>−3 </sup>s of H<sub>2</sub>O", "10⁻³ s of H₂O"),
        ("2<sup>n + 1</sup>, 10<sup>2.5</sup>, x<sub>i</sub>y", "2^(n + 1), 10^(2.5), x_(i)y"),
        ("2<sup>2<sup>3</sup></sup>", "2^(2³)"),
        ('$12<sup><a href="n.html"><b>1</b></a></sup>, Acme<sup>®</sup><sup>[2]</sup>', "$12¹, Acme®[2]"),
        ("<h2>5 m<sup>2</sup></h2><pre>2<sup>31</sup></pre>", "## 5 m²\n\n```\n2³¹\n```"),
        ('10<span style="vertical-align: super">6</span>', "10⁶"),
        ('<style>p{top:0}.c3{vertical-align:sub}</style>CO<span class="c1 c3">2</span>', "CO₂"),
        ("<math><msup><mn>10</mn><mn>6</mn></msup><annotation>10^6</annotation></math>", "10⁶"),
        ("<math><mn>3</mn><mfrac><mn>1</mn><msqrt><mn>2</mn></msqrt></mfrac></math>", "3(1/(√(2)))"),
        ('<span><math><msup><mi>x</mi><mn>2</mn></msup></math></span><span aria-hidden="true">x2</span>', "x²"),
        ("<strike>12</strike> <del>11</del> 9", "~~12~~ ~~11~~ 9"),
        ("<details><summary>Plan 1</summary>2 seats</details>", "Plan 1\n\n2 seats"),
        ("<select><option>1<option>2</select>", "1\n2"),
        ("1<br>2<br><br>3", "1\n2\n\n3"),
        ("<input type=checkbox checked>Paid <input type=checkbox>Sent", "[x] Paid [ ] Sent"),
        ("<p># of screws<p>```<p>reim&shy;burse", "\\# of screws\n\n\\```\n\nreimburse"),
        ("<pre>a\n  ```\n<b>b</b></pre>", "````\na\n  ```\nb\n````"),
        ('<a href="u">a <code>b</code></a><a href="#top">c</a>', "[a `b`](u)c"),
        ("<ul><li>a<li>b<ul><li>c</ul><li>d</ul>", "- a\n- b\n  - c\n- d"),
        ("<ol start=3><li>a<li value=9>b<li>c</ol>", "3. a\n9. b\n10. c"),
        ("<ol reversed><li>a<li>b</ol><ol type=A start=27><li>c</ol>", "2. a\n1. b\n\nAA. c"),
        ("<ol type=i start=4><li>a</ol>", "iv. a"),
        ("<dl><dt>1<dd>2<dt>3<dd>4</dl>", "1\n2\n3\n4"),
        ('<b><h1>Fees</h1></b><a href="u"><h2>Cards</h2></a>', "# Fees\n\n## Cards\n\n<u>"),
        ("<b><h1>Fees</h1><p>None", "# Fees\n\nNone"),
        ('<head><script src="a.js"/><title/></head><p>Kept', "Kept"),
        ("<svg><title>Icon</title></svg>Kept", "Kept"),
    ],
)
def test_html_says_what_the_page_shows(markup, text):
    assert read(markup) == text


@pytest.mark.parametrize(("question", "is_found"), [("106", False), ("H2O", True), ("m2", True), ("warranty", True)])
def test_raised_and_lowered_text_is_searched_as_it_is_meant(question, is_found):
    markdown = read("10<sup>6</sup> H<sub>2</sub>O m<sup>2</sup> warranty<sup>1</sup>")
    assert finds(markdown, question) == is_found


@pytest.mark.parametrize(
    ("markup", "rows"),
    [
        ("<tr><th>Plan<th>Fee<tr><td>Basic<td>12", ["Plan,Fee", "Basic,12"]),
        ("<tr><th>P<th>S<th>F<tr><td rowspan=2>a<td>1<td>5<tr><td>2<td>12", ["P,S,F", "a,1,5", "a,2,12"]),
        ("<tr><th>A<th>B<th>C<tr><td>1<td rowspan=2 colspan=2>x<tr><td>2", ["A,B,C", "1,x,x", "2,x,x"]),
        ("<tr><th rowspan=2>P<th colspan=2>F<tr><th>M<th>Y<tr><td>a<td>1<td>9", ["P,F / M,F / Y", "a,1,9"]),
        ("<tr><td>A<td>B<tr><td rowspan=0>a<td>1<tr><td>2<tbody><tr><td>b<td>3", ["A,B", "a,1", "a,2", "b,3"]),
        ("<tr><td>A<td>B<tr><td rowspan=' 99x'>a<td colspan=-1>1<tr><td>2", ["A,B", "a,1", "a,2"]),
        ("<tr><td colspan=99>Title<tr><th>A<th>B<tr><td colspan=99>Note<tr><td>1", ["A,B", "Note,", "1,"]),
        ("<thead><tr><td>A<td>B<tfoot><tr><td>Sum<td>3<tbody><tr><td>a<td>3", ["A,B", "a,3", "Sum,3"]),
        ("<tr><th>A<th>B<tr><td>1|2<td><p>3<p>4<tr><td><h3>c</h3><td><img alt=No>", ["A,B", r"1\|2,3<br>4", "c,No"]),
    ],
)
def test_each_cell_stays_under_its_heading(markup, rows):
    assert [",".join(row) for row in rows_of(read(f"<table>{markup}</table>"))] == rows


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.tuples(st.integers(1, 3), st.integers(1, 2)), min_size=20, max_size=20))
def test_any_merging_of_cells_keeps_the_grid(spans):
    grid, markup = [[None] * 4 for _ in range(5)], "<table><tr><th>A<th>B<th>C<th>D<th>E"
    for top in range(5):
        markup += f"<tr><td>{top}"
        for left in (left for left in range(4) if grid[top][left] is None):
            down, across = spans[4 * top + left]
            across = across if left < 3 and grid[top][left + 1] is None else 1
            markup += f"<td rowspan={down} colspan={across}>c{top}{left}"
            for row in grid[top : top + down]:
                row[left : left + across] = [f"c{top}{left}"] * across
    assert [row[1:] for row in rows_of(read(markup))[1:]] == grid


def test_a_table_within_a_cell_adds_no_column_and_a_layout_table_keeps_its_headings():
    inner = "<table><tr><td>1<td>2</table>"
    assert rows_of(read(f"<table><tr><th>A<th>B<tr><td>{inner}<td>12</table>"))[1][1:] == ["12"]
    page = read(f"<table><tr><td>Menu<td><h1>Fees</h1><p>{'Words. ' * 300}{inner}</table>")
    assert "\n# Fees\n" in page and rows_of(page) == [["1", "2"]]


def test_a_long_row_of_a_long_table_is_not_cut():
    markdown = read("<table><tr><th>Terms<th>Fee" + f"<tr><td>{'word ' * 300}<td>12" * 5)
    assert [rows_of(passage.text)[1][1] for passage in passages_of("a", markdown)] == ["12"] * 5


@pytest.mark.parametrize("tag", ["p", "div", "li", "font", "b", "dd", "h2"])
def test_600_unclosed_tags_are_read(tag):
    markdown = read("".join(f"<{tag}>w{number} " for number in range(600)))
    assert re.findall(r"w(\d+)", markdown) == list(map(str, range(600)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<div>" * 1_000_000, "nested over 2,000"),
        ("<p>fine</p>" * 10_000 + f"<div>{'word ' * 20}" * 80_000, "nested over 2,000"),
        ("<table><tr><td rowspan=0 colspan=1000>word<td>" + "<tr>" * 10_000, "its tables come to over"),
        ("Привет".encode("cp1251"), "not UTF-8"),
    ],
    ids=["deep", "deep later", "merged", "no charset"],
)
def test_what_cannot_be_read_rightly_is_refused(content, cause):
    with pytest.raises(Unreadable, match=cause):
        read(content)


@pytest.mark.parametrize(
    "content",
    [
        '<meta charset="ISO-8859-1">5 € café'.encode("cp1252"),
        '<?xml version="1.0" encoding="iso-8859-15"?><i/>5 € café'.encode("iso-8859-15"),
        "5 € café".encode("utf-16"),
        "<!-- <meta charset=latin1> -->5 € café".encode(),
    ],
)
def test_html_is_decoded_as_it_declares(content):
    assert read(content) == "5 € café"


@pytest.mark.parametrize(
    ("start", "item"), [("<ol>", "<li>a"), ("<ul>", "<li>a</li>"), ("<table>", "<tr><td>a<td>b"), ("", "<p>a")]
)
def test_work_is_in_proportion_to_size(start, item):
    def calls(count):
        events = []
        sys.setprofile(lambda *_: events.append(None))
        try:
            list(passages_of("a", read(start + item * count)))
        finally:
            sys.setprofile(None)
        return len(events)

    calls(1)
    assert calls(2000) < 11 * calls(200)


def word_table(*rows):
    document = docx.Document()
    table = document.add_table(len(rows), len(rows[0]))
    for row, texts in zip(table.rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    return document, table


def word_xml(markup):
    return parse_xml(re.sub(r"(?=/?>| )", f" {nsdecls('w', 'm')}", markup, count=1))


@pytest.mark.parametrize("extra", ["", "bookmark", "header row"])
def test_cells_that_word_merges_keep_their_columns(extra):
    document, table = word_table(["Plan", "Seats", "Fee"], ["", "1", "5"], ["Pro", "2", "12"], ["", "Ask", ""])
    for first, last in [((0, 0), (1, 0)), ((2, 0), (3, 0)), ((3, 1), (3, 2))]:
        table.cell(*first).merge(table.cell(*last))
    if extra == "bookmark":
        table.rows[1]._tr.addnext(word_xml('<w:bookmarkStart w:id="1" w:name="here"/>'))
    if extra == "header row":
        table.rows[0]._tr.get_or_add_trPr().append(word_xml("<w:tblHeader/>"))
    assert rows_of(read_word(document))[1:] == [["Plan", "1", "5"], ["Pro", "2", "12"], ["Pro", "Ask", "Ask"]]


def test_a_word_row_that_begins_late_or_merges_the_old_way():
    document, table = word_table(["Plan", "Seats", "Fee"], ["gone", "2", "12"], ["Pro", "Ask", ""])
    for cell, mark in zip(table.rows[2].cells[1:], ['<w:hMerge w:val="restart"/>', "<w:hMerge/>"], strict=True):
        cell._tc.get_or_add_tcPr().append(word_xml(mark))
    late = table.rows[1]._tr
    late.remove(late.tc_lst[0])
    late.get_or_add_trPr().append(word_xml('<w:gridBefore w:val="1"/>'))
    assert rows_of(read_word(document))[1:] == [["", "2", "12"], ["Pro", "Ask", "Ask"]]


def test_word_raises_and_lowers_by_hand_by_style_and_in_equations():
    document = docx.Document()
    document.styles.add_style("Low", WD_STYLE_TYPE.CHARACTER).font.subscript = True
    paragraph = document.add_paragraph("10")
    paragraph.add_run("6").font.superscript = True
    paragraph.add_run(" CO")
    paragraph.add_run("2", "Low")
    paragraph.add_run(" is ")
    x, two, half = (f"<m:r><m:t>{text}</m:t></m:r>" for text in ("x", "2", "a+1"))
    power = f"<m:sSup><m:e>{x}</m:e><m:sup>{two}</m:sup></m:sSup>"
    paragraph._p.append(word_xml(f"<m:oMath>{power}<m:f><m:num>{half}</m:num><m:den>{two}</m:den></m:f></m:oMath>"))
    assert read_word(document) == "10⁶ CO₂ is x²((a+1)/2)"


def test_text_that_word_hides_is_left_out():
    document = docx.Document()
    paragraph = document.add_paragraph("It costs 12")
    paragraph.add_run("0, or ask for the staff rate").font.hidden = True
    paragraph.add_run(".").font.hidden = False
    assert read_word(document) == "It costs 12."


@pytest.mark.parametrize(
    ("operators", "text"),
    [
        (b"(10) Tj /F1 7 Tf 4 Ts (6) Tj /F1 10 Tf 0 Ts ( rows) Tj", "10⁶ rows"),
        (b"(10) Tj 4 Ts (6) Tj 0 Ts ( rows) Tj", "10⁶ rows"),
        (b"(H) Tj /F1 7 Tf 7 -2 Td (2) Tj /F1 10 Tf 4 2 Td (O) Tj", "H₂O"),
        (b"(10) Tj .7 0 0 .7 31 704 Tm (-3) Tj 1 0 0 1 37 700 Tm ( s) Tj", "10⁻³ s"),
        (b"(10) Tj /F1 7 Tf (6) Tj", "106"),
        (b"(Fee) Tj /F1 7 Tf 90 2 Td (12) Tj", "Fee 12"),
        (b"(Fee) Tj /F1 7 Tf T* (12) Tj", "Fee\n12"),
    ],
)
def test_a_pdf_keeps_what_is_raised_or_lowered_and_nothing_else(operators, text):
    assert read(pdf([operators]), "a.pdf") == f"# Page 1\n\n{text}"


@pytest.mark.parametrize(
    ("pages", "word"),
    [
        ([["Ask for reim-", "bursement."]], "reimbursement"),
        ([["Ask for REIM- ", " BURSEMENT."]], "reimbursement"),
        ([["Ask for reim-", "7"], ["bursement today."]], "reimbursement"),
        ([["It is water-", "resistant."]], "resistant"),
        *(([["w" * length, "Ask for reim-", "bursement."]], "reimbursement") for length in (975, 985)),
    ],
)
def test_a_word_that_a_pdf_breaks_is_found(pages, word):
    assert finds(read(pdf(*pages), "a.pdf"), word)


def test_a_broken_word_is_spelled_as_the_pdf_spells_it_elsewhere():
    lines = ["A war-", "ranty, an e-", "mail, to re-", "sign, 10-", "20 days."]
    markdown = read(pdf(lines, ["Warranty by e-mail."]), "a.pdf")
    assert "A warranty, an e-mail, to re-\nsign, 10-\n20 days." in markdown
