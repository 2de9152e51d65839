"""Help pages in every format, and a customer who asks about them."""

import hashlib
import json
import re
from pathlib import Path

from tests.support.dialogue import DONE, text_of, write

SYLLABLES = ["zor", "quu", "bla", "fen", "tri", "mok", "dal", "vin", "pex", "lum"]


def product(number):
    return f"{SYLLABLES[number // 10 % 10]}{SYLLABLES[number % 10]}".title()


def sections(number):
    return {
        "Warranty": f"The kettle has a warranty of {number + 11} months. Quote WAR{number}X when you claim.",
        "Cleaning": f"Descale the kettle every {number + 2} weeks with CLE{number}X, and rinse it well.",
        "Weight": f"Empty, the kettle weighs {number + 700} grams, as label WEI{number}X says.",
    }


def write_page(folder, number, suffix=".md", name=None):
    title, path = name or f"{product(number)} kettle", Path(folder, f"page {number}{suffix}")
    parts = sections(number).items()
    path.parent.mkdir(parents=True, exist_ok=True)
    if suffix.lower() == ".html":
        body = "".join(f"<h2>{heading}</h2><p>{text}</p>" for heading, text in parts)
        write(path, f"<html><head><style>p {{color: red}}</style></head><body><h1>{title}</h1>{body}</body></html>")
    elif suffix.lower() == ".docx":
        import docx

        document = docx.Document()
        document.add_heading(title, 0)
        for heading, text in parts:
            document.add_heading(heading, 2)
            document.add_paragraph(text)
        document.save(path)
    elif suffix.lower() == ".pdf":
        path.write_bytes(pdf([title, *(line for part in parts for line in part)]))
    else:
        write(path, f"# {title}\n\n" + "".join(f"## {heading}\n\n{text}\n\n" for heading, text in parts))
    return path


def write_pages(folder="help", count=6):
    for number in range(count):
        write_page(folder, number)
    return folder


def pdf(*pages):
    """Each page is a list of lines. A line in bytes is drawing operators."""
    kids = " ".join(f"{4 + 2 * place} 0 R" for place in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    for place, lines in enumerate(pages):
        stream = "BT /F1 10 Tf 20 700 Td 14 TL " + " ".join(map(_drawn, lines)) + " ET"
        resources = "/MediaBox [0 0 612 792] /Resources << /Font << /F1 3 0 R >> >>"
        objects.append(f"<< /Type /Page /Parent 2 0 R {resources} /Contents {5 + 2 * place} 0 R >>")
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
    data, offsets = "%PDF-1.4\n", []
    for number, body in enumerate(objects, 1):
        offsets.append(len(data))
        data += f"{number} 0 obj\n{body}\nendobj\n"
    table = "".join(f"{offset:010} 00000 n \n" for offset in offsets)
    size = len(objects) + 1
    end = f"xref\n0 {size}\n0000000000 65535 f \n{table}trailer\n<< /Size {size} /Root 1 0 R >>\n"
    return f"{data}{end}startxref\n{len(data)}\n%%EOF\n".encode()


def _drawn(line):
    return line.decode() if isinstance(line, bytes) else f"({line}) Tj T*"


def customer(request):
    """The user asks the questions of its task, which `|` parts, in turn. A reply depends on its request alone."""
    done = sum(message["role"] == "assistant" for message in request["messages"])
    if request["model"] == "user":
        system = request["messages"][0]["content"]
        questions = system[system.index("«") + 1 : system.index("»")].split("|")
        return questions[done] if done < len(questions) else DONE
    if request["model"] == "judge":
        return json.dumps({"reason": "Fine.", "score": 9, "first_bad_turn": None})
    return f"{['Certainly so', 'That differs here', 'One more detail'][done % 3]}, per note {len(text_of(request))}."


def asking(*questions, **columns):
    return {"task": f"«{'|'.join(questions)}»", **columns}


def files_by_turn(record):
    found = {}
    for source in record.sources:
        found.setdefault(source["turn"], []).append(source["file"])
    return found


def with_embeddings(request):
    """To this model, a guarantee is a warranty."""
    if "input" not in request:
        return customer(request)
    vectors = [[float("guarantee" in text or "WAR3X" in text), 0.1] for text in request["input"]]
    data = [{"index": place, "embedding": vector} for place, vector in enumerate(vectors)][::-1]
    return {"body": {"data": data, "usage": {"prompt_tokens": 100 * len(vectors)}}}


def goal_writer(request):
    asked = text_of(request)
    words = [
        hashlib.sha1(f"{asked}{n}".encode()).hexdigest() for n in range(int(re.search(r"exactly (\d+)", asked)[1]))
    ]
    about = "gap" if "does NOT state" in asked else " ".join(re.findall(r"[A-Z]{3}\d+X", asked))
    return "\n".join(f"{n}. Find {word[:9]} {word[9:18]} {word[18:27]} of {about}" for n, word in enumerate(words, 1))
