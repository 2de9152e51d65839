"""Reading documents and searching them, as seen in what a run retrieves."""

import os
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import camel_rp as rp
from camel_rp.core.passages.retrieval import Question
from camel_rp.sources.documents.index import Index
from camel_rp.sources.documents.passages import passages_of
from tests.support.dialogue import text_of, write
from tests.support.documents import asking, customer, files_by_turn, pdf, product, write_page, write_pages


@pytest.fixture
def ask(scripted):
    """Returns the records, in the order of the tasks."""
    endpoint = scripted(customer)

    def generate(*tasks, documents="help", out="run", **options):
        rows = [asking(task) if isinstance(task, str) else task for task in tasks]
        run = rp.generate("natural", rows, out=out, documents=documents, **endpoint.options, **options)
        return list(run.records())

    generate.endpoint = endpoint
    return generate


def texts(record):
    return [source["text"] for source in record.sources]


@pytest.mark.parametrize("naming", [product, lambda number: f"Model K-{number + 1}"])
def test_among_90_near_alike_pages_the_one_that_answers_is_found_and_the_user_sees_none(ask, naming):
    pages = [write_page("help", n, (".md", ".HTML", ".pdf")[n % 3], f"{naming(n)} kettle") for n in range(90)]
    records = ask(*(f"What's the warranty on my {naming(n)}? I've had it for 3 weeks." for n in range(90)))
    for number, (page, record) in enumerate(zip(pages, records, strict=True)):
        assert any(s["file"] == page.name and f"WAR{number}X" in s["text"] for s in record.sources)
    assert all("WAR" in text_of(request) for request in ask.endpoint.sent_to("assistant"))
    assert not any(
        "WAR" in text_of(request) or "Descale" in text_of(request) for request in ask.endpoint.sent_to("user")
    )


def test_a_follow_up_stays_with_its_page_and_a_new_subject_leaves_it(ask):
    write_pages(count=40)
    questions = (
        f"How long is the {product(17)} under warranty?",
        "And its weight?",
        f"How do I descale a {product(31)}?",
    )
    (record,) = ask(asking(*questions), passages=2)
    for turn, code in enumerate(["WAR17X", "WEI17X", "CLE31X"], 1):
        assert any(source["turn"] == turn and code in source["text"] for source in record.sources)


@pytest.mark.parametrize("suffix", [".md", ".MD", ".txt", ".html", ".docx", ".DocX"])
def test_a_passage_knows_its_file_and_headings(ask, suffix):
    write_page("help/für Küchen", 3, suffix)
    (record,) = ask("How often should I descale?", passages=1)
    assert [(s["file"], s["heading"], s["text"]) for s in record.sources] == [
        (
            f"für Küchen/page 3{suffix}",
            "Zorfen kettle > Cleaning",
            "Descale the kettle every 5 weeks with CLE3X, and rinse it well.",
        )
    ]


def test_a_later_page_of_a_pdf_is_found_by_its_title(ask):
    for name in ("Alder", "Birch"):
        pages = (
            [f"{name} manual", *["Some words that fill the first page up."] * 4],
            [f"# of screws: {len(name)}{name[0]}"],
        )
        write(f"help/{ord(name[0])}.pdf", pdf(*pages).decode())
    (record,) = ask("How many screws has the Birch?", passages=1)
    assert [(s["heading"], s["text"].strip()) for s in record.sources] == [("Page 2", "# of screws: 5B")]


@pytest.mark.parametrize(
    ("pages", "question"),
    [
        (["退款需要七个工作日。", "发票可以在账户里下载。", "猫不能上飞机。"], "请问退款要多久？"),
        (["猫不能上飞机。", "狗可以托运。", "行李限重二十公斤。"], "我的猫呢"),
        (["返金には七日かかります。", "請求書はこちらです。", "配送は無料です。"], "返金はいつですか"),
        (["환불은 일주일이 걸립니다.", "배송은 무료입니다.", "영수증을 받으세요."], "환불을 받고 싶어요"),
        (["वापसी में सात दिन लगते हैं।", "वितरण मुफ़्त है।", "रसीद यहाँ है।"], "वापसी कब होगी?"),
        (["Le café est gratuit.", "Le thé coûte deux euros.", "L'eau est froide."], "et le CAFE ?"),
        (["A well-known ﬁlter is sold apart.", "Lids are free.", "Cords are long."], 'filters" OR (NEAR* -x ^'),
    ],
)
def test_any_script_is_searched(ask, pages, question):
    for number, text in enumerate(pages):
        write(f"help/{number}.txt", text)
    assert texts(ask(question, passages=1)[0]) == pages[:1]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text() | st.text(" \"'*^:()-+{}AND OR NEAR\0kettle"), st.text())
def test_any_question_is_a_safe_query(asked, before):
    index = Index.new()
    index.add(passages_of("a.md", "The kettle boils."))
    assert index.search(Question(f"kettle {asked}", before, asked), 3)[0].text == "The kettle boils."


def found_in(pages, question):
    index = Index.new()
    for name, text in pages.items():
        index.add(passages_of(name, text))
    return [passage.file for passage in index.search(Question(question), 2)]


@pytest.mark.parametrize(
    ("names", "question"),
    [
        (["Plan B", "Plan C", "Plan D", "Plan S"], "What does Plan S cost?"),
        (["Shipping AU", "Shipping CA", "Shipping DE", "Shipping US"], "What does shipping to the US cost?"),
        (["Model K-5", "Model K-7", "Model K-75", "Model K-57"], "What does model K57 cost?"),
    ],
)
def test_a_short_name_tells_pages_apart(names, question):
    assert found_in({str(n): f"# {name}\n\nIt costs little." for n, name in enumerate(names)}, question)[0] == "3"


def test_a_chance_rare_word_does_not_hide_the_answer_in_a_large_corpus():
    pages = {f"p{number}": "See our refund policy for more, or call us." for number in range(1100)}
    pages |= {f"q{number}": "Other things." for number in range(2000)}
    pages |= {"gifts": "A gift for your wife.", "answer": "# Refund policy\n\nSeven days."}
    assert "answer" in found_in(pages, "My wife asks what the refund policy is")


def test_the_first_subject_lasts_through_a_long_conversation(scripted):
    write_pages(count=20)
    questions = [f"I own a {product(17)}.", "Is it good?", "Who made it?", "Where, then?", "Why so?", "Its weight?"]
    answers = ["Well chosen.", "Very much.", "A factory.", "Far away.", "For the price.", "Light."]
    options = scripted({"user": questions, "assistant": answers}).options | {"specify": False}
    assert files_by_turn(rp.run("natural", "Ask", documents="help", max_turns=6, **options))[6][0] == "page 17.md"


@pytest.mark.parametrize(
    ("name", "text", "kept"),
    [
        ("a.md", "# Lid\n## Phone: 555 1234\n## Mail\nx@y", "Phone: 555 1234"),
        ("a.html", '<p>&lt;script src="w.js"&gt; goes last.</p><p>A lid takes 7 days.</p>', "A lid takes 7 days."),
        ("a.mdx", '<Script src="a.js" />\n\nA lid <script>SECRET</script>fits. `<style>a</style>`', "fits. `<style>a"),
        ("a.html", "<title>Lid K17</title><h1>Help</h1><p>Hold the button.</p>", "Hold the button."),
    ],
)
def test_no_text_is_lost_to_markup(ask, name, text, kept):
    write(f"help/{name}", text)
    found = " ".join(texts(ask("The lid?")[0]))
    assert kept in found and "SECRET" not in found


def test_scripts_styles_and_front_matter_are_no_text(ask):
    write(
        "help/a.html", "<title>Lids</title><script>lid('SECRET')</script><nav>lid SECRET</nav><p>A lid_size of 2*3.</p>"
    )
    write(
        "help/b.md",
        "\ufeff---\r\ntitle: 'Spouts'\r\nid: SECRET\r\n---\r\n<style>\r\nlid SECRET\r\n</style>\r\n\r\nThe lid.\r\n",
    )
    (record,) = ask("Tell me of the lid")
    assert {(s["heading"], s["text"]) for s in record.sources} == {
        ("Lids", "A lid_size of 2*3."),
        ("Spouts", "The lid."),
    }


def test_tables_and_code_stay_whole_where_they_fit_and_keep_their_frame_where_not():
    rows = [f"| part {number} | {number} euros |" for number in range(400)]
    lines = [f"    step({number})\n\n# no heading" for number in range(300)]
    for count, parts in ((80, 1), (300, 6)):
        table = "\n".join(["| Part | Price |", "|---|---|", *rows[:count]])
        code = "\n".join(["```python", *lines[:count], "```"])
        found = list(passages_of("a.md", f"# Prices\n\n{table}\n\n# Code\n\n{code}\n"))
        tables, blocks = ([p.text for p in found if p.heading == heading] for heading in ("Prices", "Code"))
        assert (tables, blocks) == ([table], [code]) if parts == 1 else min(len(tables), len(blocks)) >= parts
        assert all(text.startswith("| Part | Price |\n|---|---|\n| part") for text in tables)
        assert all(text.startswith("```python\n") and text.endswith("\n```") for text in blocks)
        assert sum(text.count("    step(") for text in blocks) == sum(text.count("euros") for text in tables) == count


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.lists(
        st.sampled_from(["w", "w ", "w" * 900, "w " * 700, "\n", "\n\n", "\n* ", "\n```\n", "\n> ", "\n    ", "|"])
    )
)
def test_no_word_is_lost_and_no_passage_is_overlong(pieces):
    found = list(passages_of("a.md", text := "".join(pieces).replace("|", "| ")))
    assert sum((p.heading + p.text).count("w") for p in found) >= text.count("w")
    assert all(len(passage.text) <= 4300 for passage in found)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("faq.csv", 'Title,Text\nLids,"A lid costs 4, or 5."\nCords,A cord is long.\n'),
        ("faq.jsonl", '{"title": "Lids", "text": "A lid costs 4, or 5."}\n'),
    ],
)
def test_a_table_with_a_text_column(ask, name, content):
    (record,) = ask("A lid?", documents=write(name, content))
    assert [(s["heading"], s["text"]) for s in record.sources] == [("Lids", "A lid costs 4, or 5.")]
    assert record.sources[0]["file"].startswith(f"{name}, row ")


def test_each_unreadable_file_is_named_and_skipped(ask, capsys):
    write_page("help", 1)
    Path("help/scan.pdf").write_bytes(pdf([]))
    Path("help/old.txt").write_bytes("café".encode("cp1252"))
    for name, text in {
        "cut.pdf": "%PDF-1.4 x",
        "not.docx": "x",
        "empty.md": "",
        "deep.html": "<div>" * 5000,
        "logo.png": "x",
    }.items():
        write(f"help/{name}", text)
    with zipfile.ZipFile("help/bomb.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 21_000_000)
    with Path("help/huge.md").open("wb") as file:
        file.truncate(10_000_001)
    os.mkfifo("help/pipe.txt")
    write("help/.git/notes.md", "The warranty is void.")
    assert set(files_by_turn(ask("The warranty?")[0])[1]) == {"page 1.md"}
    said = capsys.readouterr().err
    causes = {
        "scan.pdf": "it has no text",
        "old.txt": "it is not UTF-8",
        "cut.pdf": "it is damaged",
        "not.docx": "it is damaged",
    }
    causes |= {
        "empty.md": "it has no text",
        "deep.html": "it is nested over 2,000",
        "logo.png": "documents are",
        "pipe.txt": "it is no",
    }
    for name, cause in (causes | {"bomb.docx": "its text unpacks", "huge.md": "it is over the limit of 10 MB"}).items():
        assert f"Skipped {name}: {cause}" in said


@pytest.mark.parametrize(
    ("files", "path", "message"),
    [
        ({}, "help", "There is no help"),
        ({"help/a.png": "x"}, "help", "no document.*a.png"),
        ({"help/a.pdf": "x"}, "help", r"None of the documents can be read: a.pdf \(it is damaged"),
        ({"a.csv": "name,size\nlid,4\n"}, "a.csv", "no column `text`, only name, size"),
    ],
)
def test_without_a_readable_document_nothing_is_called_or_left(ask, files, path, message):
    for name, text in files.items():
        write(name, text)
    with pytest.raises(rp.UsageError, match=message):
        ask("Hello?", documents=path)
    assert not ask.endpoint.requests and not Path("run").exists()
