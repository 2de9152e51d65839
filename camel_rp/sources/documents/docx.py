"""Reading a Word file. Mammoth makes HTML of it, once what it would drop or misplace is put in terms that it knows."""

import re
from io import BytesIO
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring
from zipfile import ZipFile

import mammoth
from defusedxml.ElementTree import fromstring

from camel_rp.sources.documents.formulas import fraction, root, with_scripts
from camel_rp.sources.documents.html import parsed
from camel_rp.sources.documents.page_writer import markdown_of
from camel_rp.sources.documents.unreadable import Unreadable

_MOST_XML = 20_000_000
_HOLDS_TEXT = re.compile(r"word/(?:document\d*|footnotes|endnotes)\.xml")
_STYLES = "word/styles.xml"
_BETWEEN_CELLS = re.compile(r"bookmark(?:Start|End)")


def read_docx(path: Path) -> str:
    mended = BytesIO()
    with ZipFile(path) as archive, ZipFile(mended, "w") as copy:
        parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
        if sum(part.file_size for part in parts) > _MOST_XML:
            raise Unreadable(f"its text unpacks to over the limit of {_MOST_XML / 1e6:g} MB. Split it")
        shifts = _shifts(fromstring(archive.read(_STYLES))) if _STYLES in archive.namelist() else {}
        for part in parts:
            xml = archive.read(part)
            copy.writestr(part.filename, _mended(xml, shifts) if _HOLDS_TEXT.fullmatch(part.filename) else xml)
    styles = "p[style-name='Title'] => h1:fresh"
    page = mammoth.convert_to_html(
        mended, style_map=styles, convert_image=lambda _: [], include_embedded_style_map=False
    )
    return markdown_of(parsed(page.value), has_row_groups=False)


def _mended(xml: bytes, shifts: dict[str, Element]) -> bytes:
    document: Element = fromstring(xml)
    w = document.tag[: document.tag.find("}") + 1]
    for properties in document.iterfind(f".//{w}r/{w}rPr[{w}rStyle]"):
        if (shift := shifts.get(_value(properties, "rStyle"))) is not None:
            properties.append(shift)  # Appended last, so that the run's own setting wins.
    for run in document.findall(f".//{w}r/{w}rPr/{w}vanish/../.."):
        if _value(run, "rPr/{*}vanish") not in ("0", "false", "off"):
            run[:] = run.findall(f"{w}fldChar")  # Drop hidden text, but keep field markers, which must stay paired.
    for equation in document.findall(".//{*}oMathPara") + document.findall(".//{*}oMath"):
        text = _on_one_line(equation)
        equation.clear()
        equation.tag, SubElement(equation, f"{w}t").text = f"{w}r", text
    for holder in document.findall(f".//{w}tbl") + document.findall(f".//{w}tr"):
        # Mammoth does not merge cells that have a bookmark between them.
        holder[:] = [child for child in holder if not _BETWEEN_CELLS.fullmatch(_name(child))]
    for row in document.findall(f".//{w}tr"):
        _align(row, w)
    return bytes(tostring(document, "utf-8"))


def _shifts(styles: Element) -> dict[str, Element]:
    """The styles that raise or lower their text, by id."""
    return {
        name: shift
        for style in styles.iterfind("{*}style")
        if (shift := style.find("{*}rPr/{*}vertAlign")) is not None
        for attribute, name in style.items()
        if attribute.endswith("}styleId")
    }


def _align(row: Element, w: str) -> None:
    """Rewrite a row's skipped columns and old-style merges (`hMerge`) as `gridSpan`, which Mammoth understands."""
    first = None
    for cell in row.findall(f"{w}tc"):
        if cell.find(f"{w}tcPr/{w}hMerge") is None:
            first = None
        elif first is None or _value(cell, "tcPr/{*}hMerge") == "restart":
            first = cell
        else:
            _widen(first, _width(first) + _width(cell), w)
            row.remove(cell)
    if skipped := int(_value(row, "trPr/{*}gridBefore") or 0):
        row.insert(0, blank := Element(f"{w}tc"))
        _widen(blank, skipped, w)


def _width(cell: Element) -> int:
    return int(_value(cell, "tcPr/{*}gridSpan") or 1)


def _widen(cell: Element, columns: int, w: str) -> None:
    properties = cell.find(f"{w}tcPr")
    if properties is None:
        properties = SubElement(cell, f"{w}tcPr")
    properties.insert(0, Element(f"{w}gridSpan", {f"{w}val": str(columns)}))


def _on_one_line(formula: Element) -> str:
    def each(name: str) -> list[str]:
        return [_on_one_line(child) for child in formula.iterfind(f"{{*}}{name}")]

    def part(name: str) -> str:
        return "".join(each(name))

    def sign(name: str, usual: str) -> str:
        return _value(formula, f"{_name(formula)}Pr/{{*}}{name}", usual)

    match _name(formula):
        case "t":
            return formula.text or ""
        case "del":
            return ""
        case "sSup" | "sSub" | "sSubSup":
            return with_scripts(part("e"), part("sub"), part("sup"))
        case "sPre":
            return with_scripts(" ", part("sub"), part("sup")) + part("e")
        case "limLow":
            return with_scripts(part("e"), part("lim"))
        case "limUpp":
            return with_scripts(part("e"), above=part("lim"))
        case "nary":
            return f"{with_scripts(sign('chr', '∫'), part('sub'), part('sup'))} {part('e')}"
        case "f":
            return fraction(part("num"), part("den"))
        case "rad":
            return root(part("e"), part("deg"))
        case "d":
            return sign("begChr", "(") + sign("sepChr", "|").join(each("e")) + sign("endChr", ")")
        case "acc":
            return part("e") + sign("chr", "\u0302")
        case "func":
            return f"{part('fName')} {part('e')}"
        case "mr":
            return ", ".join(each("e"))
        case "m" | "eqArr" | "oMathPara":
            return "; ".join(filter(None, map(_on_one_line, formula)))
    return "".join(map(_on_one_line, formula))


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _value(element: Element, path: str, usual: str = "") -> str:
    found = element.find(f"{{*}}{path}")
    return usual if found is None else next((value for name, value in found.items() if name.endswith("}val")), "")
