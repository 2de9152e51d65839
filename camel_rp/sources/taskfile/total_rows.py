"""Telling the "Total" row under a table from a task."""

import datetime
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

_WORD = (
    r"(?:(?:grand|sub|overall)[ -]?)?totals?|sum|total (?:général|general|geral)|totaux|somme|sous-total|totales|totais"
    r"|suma(?: total| końcowa)?|soma|totale(?: complessivo| generale)?|somma|(?:gesamt|end|zwischen)?summe"
    r"|(?:ins)?gesamt|(?:gesamt)?ergebnis|(?:eind)?totaal|totalt|(?:total)?summa|i alt|yhteensä|razem|ogółem|celkem"
    r"|spolu|összesen|(?:genel )?toplam|σύνολο|итого|(?:общий )?итог|всего|сумма|разом|всього|jumlah|tổng(?: cộng)?"
    r"|[合总總小共][计計]|[总總]和|합계|총계|총합계|(?:ال)?مجموع|الإجمالي|סה[\"״]כ|कुल(?: योग)?|รวม|σ"
)
_NUMBER = r"[-+−(]?(?:[^\w\s]|[a-z]{1,3} ?)? ?\d+(?:[.,:'’ ]\d+)*"
_COUNTED = r"(?:tasks?|rows?|items?|count)"
_LABEL = re.compile(rf"(?:{_WORD})(?: {_COUNTED})?(?:[ :=(,;]+\d+(?:[.,]\d+)?(?: {_COUNTED})?\)?)?")
_BEGINS_AS_LABEL = re.compile(rf"(?:{_WORD})\b")
_FIGURE = re.compile(rf"{_NUMBER} ?(?:[^\w\s]{{1,2}}|[^\W\d]{{1,7}}\.?)?|=[\w.]+\(.*\)|#\S+[!?]|#?n/a|[-–—]*")
_DECORATION = " *_:.="
_LONGEST_LABEL = 60


def total_label(cells: Sequence[Any], task_at: int | None) -> str:
    """The row's label if it reads as a total, or else nothing. `task_at` is the place of the task column.

    A total has only labels and figures. If its task cell is empty, it is enough that its words begin with a label.
    """
    task = "".join(map(_text, cells[task_at : task_at + 1])) if task_at is not None else None
    if task and not (_is_label(task) or _is_figure(task)):
        return ""
    words = [text for cell in cells if (text := _text(cell)) and not _is_date(cell) and not _is_figure(text)]
    if task == "" and words and _BEGINS_AS_LABEL.match(_folded(words[0]).strip(_DECORATION)):
        return words[0][:_LONGEST_LABEL]
    return words[0] if words and all(map(_is_label, words)) else ""


def _is_label(text: str) -> bool:
    return len(text) <= _LONGEST_LABEL and bool(_LABEL.fullmatch(_folded(text).strip(_DECORATION)))


def _is_figure(text: str) -> bool:
    return len(text) <= 2 * _LONGEST_LABEL and not _is_label(text) and bool(_FIGURE.fullmatch(_folded(text)))


def _is_date(cell: Any) -> bool:
    return isinstance(cell, datetime.date | datetime.time | datetime.timedelta)


def _text(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())
