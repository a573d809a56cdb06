"""Countries, states and provinces, which a question names in full and a file often by their codes."""

from collections import defaultdict
from functools import cache

from nl2sql.linking.values import value_key

# Elsewhere a region's code is seldom used in place of its name.
_REGIONS_GO_BY_CODES = ("US", "CA", "AU", "BR", "CH")


@cache
def _lists() -> list[list[tuple[str, ...]]]:
    """The countries, and each country's regions. A place is all its names and codes, from ISO 3166."""
    import pycountry  # Late, as it reads its lists from files.

    attributes = ("name", "common_name", "official_name", "alpha_2", "alpha_3")
    countries = [tuple(getattr(one, name, one.name) for name in attributes) for one in pycountry.countries]
    regions = defaultdict[str, list[tuple[str, ...]]](list)
    for region in pycountry.subdivisions:
        if region.country_code in _REGIONS_GO_BY_CODES:
            regions[region.country_code].append((region.name, region.code.partition("-")[2]))
    kinds = [countries, *regions.values()]
    return [[tuple(map(value_key, place)) for place in places] for places in kinds]


def other_names(key: str) -> list[tuple[list[str], list[str]]]:
    """For each place that goes by this value key: its other keys, and those of all places of its kind."""
    return [
        ([other for other in place if other != key], [name for one in places for name in one])
        for places in _lists()
        for place in places
        if key in place
    ]
