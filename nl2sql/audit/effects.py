"""From influence to a verdict on each example.

Any example on the same database makes a query a few nats likelier than none does, as it shows what a reply
looks like. So a small influence counts only as far as it fell on words that the example itself has.
"""

from collections.abc import Mapping

from nl2sql.runlog.audit_results import Effect

# In nats. Below this, a difference is noise.
NOISE = 1.0
# In nats. Examples earn less than this just for showing what a reply looks like.
BEYOND_FORM = 5
# Nearly every example has FROM and WHERE, so even an unrelated one earns a little on its own words.
_SHARE_OF_LEADER = 0.25


def effects(influence: Mapping[str, float], on_own_words: Mapping[str, float]) -> dict[str, Effect]:
    counted = {
        example: nats if nats >= BEYOND_FORM else min(nats, on_own_words[example])
        for example, nats in influence.items()
    }
    least = max(NOISE, _SHARE_OF_LEADER * max(counted.values()))
    mattered = {example: nats for example, nats in influence.items() if counted[example] >= least}

    def effect(example: str) -> Effect:
        if example in mattered:
            return "led" if mattered[example] == max(mattered.values()) else "helped"
        return "against" if influence[example] <= -NOISE else "little"

    return {example: effect(example) for example in influence}
