"""What a release's docs promise."""

import re


def public_code(docs):
    """For each name under "What is public", the code on its page. What that does not mention may change."""
    page = (docs / "python.md").read_text()
    code = {}
    for names, link in re.findall(r"^\| (`.+) \| (.+) \|$", page.partition("## What is public")[2], re.M):
        files = re.findall(r"\(([\w-]+\.md)", link)
        text = names + ((docs / files[0]).read_text() if files else page)
        code |= dict.fromkeys(re.findall(r"`(\w+)", names), " ".join(re.findall(r"```.+?```|`.+?`", text, re.S)))
    return code


def role_keys(docs):
    """The keys of a `[roles.NAME]` table, some of which have no flag."""
    cells = re.findall(r"^\| (`[a-z].+?) \|", (docs / "configuration.md").read_text(), re.M)
    return [key.replace("-", "_") for key in re.findall(r"`(.+?)`", " ".join(cells))]
