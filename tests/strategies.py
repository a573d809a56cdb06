"""Traces made of the text most likely to confuse a reader."""

from hypothesis import strategies as st

from nl2sql.trace import ACTIONS, Step, Trace

AWKWARD = [
    *("\n", "\r\n", "\r", "\n\n", "  ", "\t", "\x85", "\u2028", "\ufeff", "\0", "null", "NO", "007"),
    *("\nQuestion: ", "\nAction: ", "\nObservation:", "\n---\n", "\n# ", "```", "`", "Final Answer:"),
    *(
        "=1+1",
        "'=",
        "@",
        "-",
        "'",
        '"',
        ",",
        ";",
        ": ",
        "[",
        "{",
        "&a",
        "*a",
        "“",
        "”",
        "‘",
        "’",
        "\\",
        "_x000D_",
    ),
]


def any_trace(without=""):
    pieces = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=4), max_size=6)
    text = pieces.map(lambda found: "".join(found).translate(dict.fromkeys(map(ord, without))))
    filled = text.filter(str.strip)
    steps = st.builds(Step, thought=text, action=st.sampled_from(ACTIONS), input=filled, observation=text)
    return st.builds(
        Trace,
        tags=st.lists(filled, max_size=2),
        pinned=st.booleans(),
        origin=text,
        added=st.none() | st.dates(),
        column_types=st.dictionaries(text, text, max_size=2),
        question=filled,
        steps=st.lists(steps.filter(lambda step: step.input), min_size=1, max_size=3),
        final_thought=text,
        answer=text,
    )
