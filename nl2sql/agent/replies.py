"""Reading a reply as small models really write it."""

import re
from dataclasses import dataclass

from nl2sql.models.reasoning import blank_reasoning
from nl2sql.sql.text import KEYWORDS, tokens
from nl2sql.trace import ACTIONS, LABELS, QUERY, Step, join_inputs, split_action

# A label at the start of a line, perhaps dressed in Markdown or numbered.
LABEL = re.compile(
    rf"^[ \t>#*-]*(?:\d\. )?\**({LABELS}|answer)\**[ \t]*:(?:\*\*)?", re.IGNORECASE | re.MULTILINE
)
_RUN_ON_LABEL = re.compile(r"[ \t,]+(?=Action(?: Input(?: \d)?)?:)")
_HALF_STOP = re.compile(r"\n[ \t*]*(Obs(e(r(v(a(t(i(on?)?)?)?)?)?)?)?|Quest(i(on?)?)?)\s*\Z")
_WITH = r"WITH\s+(?:RECURSIVE\s+)?\S+?\s*(?:\([^()]*\))?\s*AS\s*(?:(?:NOT\s+)?MATERIALIZED\s*)?\("
_WRITE = r"(?:INSERT\s+INTO|DELETE\s+FROM|UPDATE\s+\S+\s+SET|(?:DROP|CREATE|ALTER)\s+TABLE)\b"
_STATEMENT = rf"(?:SELECT\b|{_WITH}|{_WRITE})"
# In prose, "Select the table" is no query: there the keyword must be all upper case, or all lower and first.
_BARE_SQL = re.compile(rf"\b{_STATEMENT}|^[ \t`]*(?=[a-z])(?i:{_STATEMENT})", re.MULTILINE)
_STARTS_AS_SQL = re.compile(rf"(--.*\n|\s)*((?i:{_WITH}|SELECT\b(?! (the|a|an|all) ))|FROM\b)")
_FENCE = re.compile(r"```(?:[ \t]*(?:sql\w*|\w+(?=\n)))?\s*(.*?)(```|\Z)", re.DOTALL | re.IGNORECASE)
_PROSE = re.compile(r"(?:\*\*)?([A-Z][a-z]*)(?:'s|'ll)?(?:\*\*)?(?::|,? [a-z`'\"]\S* [a-z`'\"])")
# No line of SQL starts with a label, as in `SQL Result:`, or is a row of a result.
_RESULT = re.compile(
    r"[#* ]*([A-Za-z]+)(?: [A-Za-z]+){0,3}\**:(?![:=])|\|[^|\n].*\|[ \t]*$|\[[({]", re.MULTILINE
)
_ONE_WORD_LABEL = re.compile(r"[A-Za-z]+:\s")
_WRAPPER = re.compile(r"\A\s*<(response|answer)>(.*?)(?:</\1>|\Z)", re.DOTALL)
_OWN_OBSERVATION = re.compile(r"^\W*Observation\W*:", re.IGNORECASE | re.MULTILINE)
SECOND_THOUGHT = re.compile(
    r"""(?:(?:but|oh|hmm),?\ )?(?:
        (?:wait|actually|oops|sorry|correction|on\ second\ thoughts?|I\ (?:made\ a\ mistake|forgot|meant))\b
      | (?:no|wrong|incorrect)[.,!] | (?:use\ this\ )?instead[,:] | let\ me\ (?:fix|correct|rewrite)
      | (?:that|this|it)(?:\ query)?(?:'s|\ is|\ was)\ (?:wrong|incorrect|not\ (?:right|correct))
      | (?:here(?:'s|\ is)\ )?(?:the\ |a\ )?(?:correct|corrected|right|fixed|revised|better|final)
        (?:\ (?:sql|query|version|one))*(?:\ (?:is|would\ be|should\ be)\b|\**:))""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass
class FinalAnswer:
    thought: str
    text: str


def read_reply(text: str, cut_off: bool = False) -> Step | FinalAnswer:
    """The reply's first action, or else its answer. An action that a limit cut short is marked `failed`."""
    fields = _fields(as_meant(text))
    for position, (label, _) in enumerate(fields):
        # Whatever follows an observation that the model wrote itself rests on rows that nobody fetched.
        if label == "observation" or (label == "question" and position > 1):
            fields, cut_off = fields[:position], False
            break

    thought = ""
    for position, (label, value) in enumerate(fields):
        last = position == len(fields) - 1
        if label.startswith("action"):
            return _read_action(thought, fields[position:], cut_off)
        if label == "thought" and not (last and re.search(rf"```|\n{_STATEMENT}", value)):
            thought = value
            continue
        answering = label.endswith("answer")
        may_be_sql = not answering or re.match(rf"(```\w*\s*|`)?{_STATEMENT}", value)
        action_follows = any(later.startswith("action") for later, _ in fields[position:])
        step = _read_query(thought, value, cut_off and last, bare=True)
        if step and may_be_sql and not action_follows:
            if label == "thought":
                step.thought = re.split(rf"```|\n{_STATEMENT}", value)[0].strip()
            return step
        if answering:
            return FinalAnswer(thought, value)
    return FinalAnswer(thought, fields[0][1] if fields else "")


def is_bare_query(text: str) -> bool:
    """Whether a reply that holds a query gives it as its answer, rather than as an action to learn from."""
    return isinstance(read_reply(text), Step) and not any(
        "action" in label for label, _ in _fields(as_meant(text))
    )


def as_meant(text: str) -> str:
    """A reply without its reasoning, and without the queries that it takes back."""
    text = blank_reasoning(text).lstrip()
    text = _HALF_STOP.sub("", wrapped[2] if (wrapped := _WRAPPER.match(text)) else text)
    while (start := _second_thought(_OWN_OBSERVATION.split(text)[0])) is not None:
        text = text[start:]
    return text


def _second_thought(text: str) -> int | None:
    """Where a sentence such as "Wait" or "Correct:" stands between one query and another."""
    first = _BARE_SQL.search(text)
    if first is None:
        return None
    # Prose between two fences would pass for a quoted name.
    rest = text[first.end() :].replace("`", "\n")
    previous, previous_end = "SELECT", 0
    for token in tokens(rest):
        gap, start = rest[previous_end : token.start()], first.end() + token.start()
        cue = SECOND_THOUGHT.match(text, start)
        follows_a_stop = previous in (";", ":", "*", "#") or (gap and previous in ".!?-–—")
        is_apart = follows_a_stop or (("\n" in gap or (cue and ":" in cue[0])) and not _goes_on(previous))
        later = _BARE_SQL.search(text, cue.end()) if cue and is_apart else None
        is_subquery = later and text[: later.start()].rstrip().upper().endswith(("(", "UNION", "UNION ALL"))
        if (
            later
            and not is_subquery
            and not re.match(r"\w+ (clause|statement|query)\b", text[later.start() :])
        ):
            return start
        previous, previous_end = token[0].upper(), token.end()
    return None


def _fields(text: str) -> list[tuple[str, str]]:
    """Each label with its text. The text before any label comes first, with an empty label."""
    lines = [_break_run_on(line) for line in text.split("\n")]
    before, *pieces = LABEL.split("\n".join(lines))
    labels = map(label_name, pieces[::2])
    return [("", before.strip()), *zip(labels, (piece.strip() for piece in pieces[1::2]), strict=True)]


def label_name(written: str) -> str:
    return re.sub("[^a-z]", "", written.lower())


def _break_run_on(line: str) -> str:
    """`Action: schema Action Input: games` is two fields. In SQL or an answer, such words are only text."""
    if re.match(r"\s*(Thought|Action):", line):
        head, marker, tail = line.partition("Action Input:")
        return _RUN_ON_LABEL.sub("\n", head + marker) + tail
    return line


def _read_action(thought: str, fields: list[tuple[str, str]], cut_off: bool) -> Step | FinalAnswer:
    label, value = fields[0]
    action, inline = split_action(value) if label == "action" else (QUERY, value)
    inputs = [inline] if inline else []
    used = 1
    while used < len(fields) and fields[used][0] == "actioninput":
        inputs.append(fields[used][1])
        used += 1
    cut_off = cut_off and used == len(fields)

    if action.startswith("final-answer"):
        return FinalAnswer(thought, inputs[0] if inputs else value.partition(":")[2].strip())
    if action in ACTIONS and action != QUERY:
        names = [text.strip("`\n").partition("\n")[0].strip("` ") for text in inputs if action != "tables"]
        return Step(thought=thought, action=action, input=join_inputs(names), failed=cut_off)
    # `Action: query`, or `Action: SELECT ...`: the model's meaning is plain.
    for text in [*inputs, value]:
        if step := _read_query(thought, text, cut_off and text in fields[-1][1], bare=True):
            return step
    if action == QUERY and inputs and (step := _read_query(thought, inputs[-1], cut_off, bare=False)):
        return step
    return Step(thought=thought, action=action, input=inputs[0] if inputs else "", failed=cut_off)


def _read_query(thought: str, text: str, cut_off: bool, *, bare: bool) -> Step | None:
    """The first query in a text. With `bare`, only text that looks like SQL counts."""
    closed = is_draft = False
    starts_as_sql = _STARTS_AS_SQL.match(text)
    fence = None if starts_as_sql else _FENCE.search(text)
    if fence:
        text, closed = fence[1], bool(fence[2])
    elif quoted := re.match(rf"""\s*(["'`]){_STATEMENT}.*\1\s*\Z""", text, re.DOTALL | re.IGNORECASE):
        text, closed = text.strip()[1:-1], quoted[1] == "`"
    if bare and not starts_as_sql and not (fence and re.match(_STATEMENT, text, re.IGNORECASE)):
        start = _BARE_SQL.search(text)
        if start is None:
            return None
        # Prose that was cut short may be reasoning whose tag the server's template opened.
        is_draft = cut_off and bool(text[: start.start()].strip())
        inline_code = "`" in text[max(start.start() - 1, 0) : start.end()]
        text = text[start.start() :].lstrip(" \t`")
        if inline_code and "`" in text:
            text, closed = text.partition("`")[0], True

    end = _end_of_statement(text)
    sql = text[:end].strip()
    failed = is_draft or (cut_off and not closed and end is None)
    return Step(thought=thought, action=QUERY, input=sql, failed=failed) if sql else None


def _end_of_statement(text: str) -> int | None:
    """Where a semicolon, a closing fence, a second query, a result or prose ends the first query."""
    depth, selects, previous, previous_end = 0, 0, "", 0
    for token in tokens(text):
        word = token[0].upper()
        if word == ";" or text.startswith("```", token.start()):
            return token.start()
        starts_line = "\n" in text[previous_end : token.start()]
        if depth == 0 and selects:
            result = _RESULT.match(text, token.start()) if starts_line else None
            is_result = result and (result[1] or "").upper() not in _CLAUSES and not _goes_on(previous)
            if is_result or _ONE_WORD_LABEL.match(text, token.start()):
                return previous_end
        if depth == 0 and selects and starts_line and previous not in ("UNION", "ALL", "EXCEPT", "INTERSECT"):
            prose = _PROSE.match(text, token.start())
            if word in ("SELECT", "WITH") or (
                prose and not _goes_on(previous) and prose[1].upper() not in _CLAUSES
            ):
                return previous_end
        depth += (word == "(") - (word == ")")
        selects += depth == 0 and word == "SELECT"
        previous, previous_end = word, token.end()
    return None


def _goes_on(word: str) -> bool:
    """Whether no query can end on this word."""
    return word in (",", "(") or word in KEYWORDS - {"ASC", "DESC", "END", "NULL", "FIRST", "LAST"}


# Words that may go on with a query at the start of a line, however they are capitalised.
_CLAUSES = frozenset(
    re.findall(
        r"\w+",
        """FROM WHERE AND OR NOT GROUP HAVING ORDER LIMIT OFFSET JOIN INNER LEFT RIGHT FULL CROSS NATURAL ON
        USING UNION EXCEPT INTERSECT CASE WHEN THEN ELSE END AS LIKE BETWEEN IS WINDOW""",
    )
)
