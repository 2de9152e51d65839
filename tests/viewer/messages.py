"""Messages that Markdown would change, and what has to be left of them on a page."""

import re

MUST_STAND = [
    "5*6*7 = 210",
    "4**2 + 3**2",
    "x **2 + y** 2",
    "app/__main__.py",
    r"\\server\share",
    r"^\d+\.\d+$",
    "&lt; &#42; <b>",
    r"$a_1 * b_2 \{ c_3 \}$",
    r"\(x_i^2\) and \[\frac{a_1}{b_2}\]",
    "| event | chance |\n|---|---|\n| P(A|B) | 0.25 |",
    "| event | chance | note |\n|---|---|---|\n| P(A|B) | 0.25 |",
    "3. three\n5. five\n9. nine",
    "- 3\n+ 4\n* 5",
    "# add them up\ndef total(xs):\n    # from zero\n    return sum(x*y*2 for x, y in xs)",
    "# Load the data\nrows = load(*paths, **options)",
    "# Install it\npip install -U *tool*",
    "> 5\n---\n===",
    "~~~~^^^^ ~~5~~",
    "[the docs](https://docs.invalid/a_b_c) ![cat](cat.png) [1]: note",
    "rm *test* and f(**a) or g(**b)",
    "# Clean up\nThen remove `ls *.tmp` and `pwd`/x",
    "## count the lines\nwc -l `cat list`",
    r"He said ``yes'' and ``no'', so \`a la \def\f#1{#1}",
    'print("**Total**")\nconst s = `${a} b`;',
    "Title\n~~~~~\nwords\n~~~~~",
    "```python\nnever closed",
]

LETTERS = ["a", "x", "rate", "Total", "é", "שלום", "数", "3", "42", "0.5"]
OPERATORS = [*"+-*/=<>^%&|_~#$@!\\", "**", "__", "//", "<=", "->", "||", "&&", "~~", "\\*", "\\|"]
MARKUP = [
    *("\n", "\n\n", " ", "    ", "\r\n", "`", "```", "\n```\n", "\n```python\n", "\n~~~", "\n# ", "\n## ", "\n> "),
    *("\n- ", "\n+ ", "\n7. ", "\n| ", " | ", " |\n", "\n|---|---|\n", " **", "** ", " *", "* ", "[", "](", ")"),
    *("&lt;", "&#35;", "https://a.invalid/", "Solution: ", "\\(", "\\]", "<i>", "\n===\n", "\n---\n"),
]
PIECES = LETTERS + OPERATORS + MARKUP
SETTINGS = [
    "Solution: {} and {}",
    "## {}\n\n- {}",
    "9. {}\n   + {}",
    "| first | second |\n|---|--:|\n| {} | {} |",
    "It is **so: {}** or *else {}*.",
    "```python\n{}\n```\n`{}`",
    "{}\n{}",
]


def never_markup(text):
    """The letters, digits and operators of a text, but for the signs that also draw tables and fences."""
    return re.sub(r"[\s`~|:-]", "", text)
