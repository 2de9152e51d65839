"""The total under a list of prices, and whether it is their sum. A list that could be read otherwise is passed over."""

import re
from collections.abc import Iterator

from camel_rp.flows.turns.slips import Slip, may_be_meant

_AMOUNT = r"(?P<sign>[$€£])(?P<figure>(?:\d{1,3}(?:,\d{3}){1,3}|\d{1,9})(?:\.\d\d)?)(?![.,]?\w| [mb]illion| thous)"
_LABEL = r"(?: (?:estimated|costs?|price|expenses|budget|spent|amount)){0,2}"
_TOTAL = re.compile(
    rf"^[-*•|# ]{{0,8}}(?:estimated )?total{_LABEL}[*:| ]{{1,9}}{_AMOUNT}[*.| ]{{0,6}}$", re.IGNORECASE | re.MULTILINE
)
_PRICE = re.compile(_AMOUNT)
_ITEM = re.compile(r"(?P<indent> {0,8})(?:[-*•|]|\d{1,2}[.)]) (?P<words>.{3,200})")
_IS_NO_PLAIN_COST = re.compile(
    r"[/%=×+]|\d ?x\b|\bx ?\d|[-–—(~][$€£]|\d ?[-–—] ?\d|\A\W*or\b|\b(?:each|per|apiece|to \d|from|free|less|off"
    r"|option\w*|minus|discount|coupon|voucher|refund|rebate|credit|deposit|paid|trade-in|sav\w+|income|revenue"
    r"|sales|\w*total|includ\w+|of which|contingency|remaining|left|daily|(?:day|night|week|month|year|annual)\w*)\b",
    re.IGNORECASE,
)
_QUANTITY = re.compile(r"\d|\b(?:two|three|four|five|six|seven|eight|nine|ten|twelve|dozen)\b", re.IGNORECASE)
_IS_A_HEAD = re.compile(r"\A\||:[* ]*\Z")
_RULE = re.compile(r"[-|:=_* ]*")
_OVERSPENT = (
    "Its prices came to more than {sign}{limit}. Name the four or five things that are needed most, each with one price"
    " under {sign}{most:,.0f} and no quantity. Add them up, and stop."
)
_FEWEST_ITEMS, _MOST_CHARACTERS, _ROUNDING = 3, 20_000, 0.05


def objection(prose: str, body: str, context: str) -> str | None:
    """The repair note for a wrong total. Only the first is read, since a later one may take it in."""
    if not (total := _TOTAL.search(prose, 0, _MOST_CHARACTERS)) or may_be_meant(prose, context):
        return None
    if not (prices := _plain_prices(above := prose[: total.start()], total["sign"])):
        return None
    right, said, given = sum(map(_value, prices)), _value(total), set(map(_value, _PRICE.finditer(context)))
    # Beside a quantity, a price may be that of one piece. A budget that was given need not be spent.
    has_quantities = any(_QUANTITY.search(_PRICE.sub("", each.string)) for each in prices)
    # A cost that the text names before the list may be in the total.
    has_other_costs = any(
        _value(each) == said - right for each in _PRICE.finditer(f"{context} {above[: above.index(prices[0].string)]}")
    )
    may_be_more = has_quantities or has_other_costs or (said in given and "budget" in total[0].casefold())
    if abs(said - right) < _slack(total, right) or (said > right and may_be_more):
        return None
    if said < right and said in given and not given.issuperset(map(_value, prices)):
        # It has made up prices, and copied the limit as their sum. Shown them again, it keeps them.
        return _OVERSPENT.format(sign=total["sign"], limit=total["figure"], most=max(said // 5, 1))
    figure = f"{right:,.2f}" if right % 1 or "." in total["figure"] else f"{right:,.0f}"
    worked = " + ".join(each[0] for each in prices)
    return Slip(worked, total["sign"] + figure, total.start("sign"), total.end("figure")).note(body)


def _slack(total: re.Match[str], right: float) -> float:
    if "estimated" in total[0].casefold():
        return _ROUNDING * right
    return 0.005 if "." in total["figure"] else 0.995


def _plain_prices(text: str, sign: str) -> list[re.Match[str]]:
    """Of the list that ends the text, if it is the only one, and each item has one cost."""
    lines = text.splitlines()
    items = list(_items_that_end(lines))
    prices = [price for item in reversed(items) if (price := _plain_price(item["words"], sign))]
    in_any_list = sum(bool(_ITEM.match(line) and _PRICE.search(line)) for line in lines)
    is_flat = len({each["indent"] for each in items}) == 1
    return prices if is_flat and _FEWEST_ITEMS <= len(prices) == len(items) == in_any_list else []


def _items_that_end(lines: list[str]) -> Iterator[re.Match[str]]:
    """From the last up. A heading or the head of a table ends them."""
    for line in reversed(lines):
        if _RULE.fullmatch(line):
            continue
        if not (item := _ITEM.fullmatch(line)) or (_IS_A_HEAD.search(line) and not _PRICE.search(line)):
            return
        yield item


def _plain_price(words: str, sign: str) -> re.Match[str] | None:
    prices = list(_PRICE.finditer(words))
    is_plain = len(prices) == 1 and prices[0]["sign"] == sign and not _IS_NO_PLAIN_COST.search(words)
    return prices[0] if is_plain else None


def _value(amount: re.Match[str]) -> float:
    return float(amount["figure"].replace(",", ""))
