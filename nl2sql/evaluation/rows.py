"""Whether a query returned the same rows as the gold one."""

from collections import Counter
from collections.abc import Hashable, Sequence
from decimal import ROUND_HALF_UP, Context, Decimal

from nl2sql.engines.base import Cell, Row

# Sums of floats differ in their last digits with the order of the rows.
_SIGNIFICANT = Context(prec=12)
_EXACT = Context(prec=1000, rounding=ROUND_HALF_UP)
# Rounding to less than two decimals may move figures this far. Past it, 0.4 would equal 0.0.
_COARSE_ROUNDING = Decimal("0.05")

Cells = tuple[Hashable, ...]


def same_set(gold: Sequence[Row], predicted: Sequence[Row]) -> bool:
    return set(map(tuple, gold)) == set(map(tuple, predicted))


def same_rows(gold: Sequence[Row], predicted: Sequence[Row], ordered: bool) -> bool:
    return _equal(list(map(tuple, gold)), list(map(tuple, predicted)), ordered)


def holds_rows(gold: Sequence[Row], predicted: Sequence[Row], ordered: bool) -> bool:
    """As `same_rows`, but `predicted` may have more columns, in any order, and either may be rounded."""
    if len(gold) != len(predicted):
        return False
    if same_rows(gold, predicted, ordered):
        return True
    # Equal columns are one choice that can be taken several times, which keeps the search small.
    unused = Counter(zip(*predicted, strict=True))
    choices = []
    for wanted in zip(*gold, strict=True):
        pairs = {column: _rounded_alike(wanted, column) for column in unused}
        choices.append({column: pair for column, pair in pairs.items() if _equal(*pair, ordered)})

    def assign(gold_columns: list[Cells], predicted_columns: list[Cells]) -> bool:
        """Columns can match one by one and still pair their cells wrongly, so whole rows are compared."""
        so_far = [list(zip(*columns, strict=True)) for columns in (gold_columns, predicted_columns)]
        if not _equal(so_far[0], so_far[1], ordered):
            return False
        if len(gold_columns) == len(choices):
            return True
        for column, (wanted, offered) in choices[len(gold_columns)].items():
            if unused[column]:
                unused[column] -= 1
                if assign([*gold_columns, wanted], [*predicted_columns, offered]):
                    return True
                unused[column] += 1
        return False

    return all(choices) and assign([], [])


def _equal(gold: Sequence[Hashable], predicted: Sequence[Hashable], ordered: bool) -> bool:
    return gold == predicted if ordered else Counter(gold) == Counter(predicted)


def _rounded_alike(gold: Sequence[Cell], predicted: Sequence[Cell]) -> tuple[Cells, Cells]:
    """Two columns, with the finer one's floats rounded to the other's decimals.

    An integer is never taken for a rounded float: 7 / 2 = 3 is a mistake, and ROUND gives a float.
    """
    floats = [
        {cell: _as_decimal(cell) for cell in column if isinstance(cell, float)}
        for column in (gold, predicted)
    ]
    if all(floats):
        decimals = min(max(-min(int(n.as_tuple().exponent), 0) for n in side.values()) for side in floats)
        step = Decimal(1).scaleb(-decimals)
        numbers = {number for side in floats for number in side.values()}
        rounded = {number: number.quantize(step, context=_EXACT) for number in numbers}
        moved = sum(abs(number - rounded[number]) for number in numbers)
        if decimals >= 2 or moved <= _COARSE_ROUNDING * sum(map(abs, numbers - set(rounded.values()))):
            floats = [{cell: rounded[number] for cell, number in side.items()} for side in floats]

    def convert(column: Sequence[Cell], side: dict[float, Decimal]) -> Cells:
        return tuple(side[cell] if isinstance(cell, float) else cell for cell in column)

    return convert(gold, floats[0]), convert(predicted, floats[1])


def _as_decimal(number: float) -> Decimal:
    # A whole number keeps every digit: it may be an id.
    return Decimal(number) if number.is_integer() else Decimal(repr(number)).normalize(_SIGNIFICANT)
