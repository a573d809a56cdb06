"""A run and its audit in plain words, the same for the terminal and the page."""

import re
from collections.abc import Callable

from nl2sql.audit.effects import BEYOND_FORM
from nl2sql.audit.phrases import Line, diff
from nl2sql.models.base import ModelIdentity
from nl2sql.runlog.audit_results import Counterfactual, Replay, Shown, Verification
from nl2sql.runlog.record import Run, SourceFile
from nl2sql.trace import QUERY, Step
from nl2sql.words import counted, one_line, shorten

EFFECTS = {"led": "led", "helped": "helped", "little": "mattered little", "against": "pushed against"}
_MEANING = (
    "Influence is how much likelier an example made the model's query: 1 is about 3 times, 5 is 150 times. "
    "Any example earns a little by showing what a reply looks like, which does not count as mattering."
)
METHODS = {
    "shapley": f"{_MEANING} Influence was measured with every combination of examples (Shapley values).",
    "leave_one_out": f"{_MEANING} Influence was measured by leaving each out in turn, so two that teach the "
    "same can hide each other.",
    "counterfactual": "The question was asked again without each example. Influence is 1 where the rows "
    "changed, and 0.5 where only the SQL did.",
    "direct": "The model did not write this query, so there was nothing to measure.",
}
# A bar is full at this influence or the largest, so that noise never looks large.
_FULL_BAR = 5


def ranked(run: Run) -> list[Shown]:
    """One that only showed what a reply looks like may have the larger figure, and still ranks lower."""
    order = list(EFFECTS)
    return sorted(run.examples, key=lambda one: (order.index(one.effect or "little"), -(one.influence or 0)))


def headline_text(run: Run) -> str:
    return as_a_list(run.headline or run.answer or run.in_words())


def as_a_list(answer: str) -> str:
    """A long result is told by its size. To a reader it is a list, and not what a query returned."""
    return re.sub(r"\bThe query returned (?=[\w ,]+ rows\.$)", "A list of ", answer, flags=re.MULTILINE)


def leader(run: Run) -> Shown | None:
    return next((example for example in run.examples if example.effect == "led"), None)


def bar_length(run: Run, example: Shown) -> float:
    """From 0 to 1."""
    least = _FULL_BAR if run.scored_queries else 1
    return abs(example.influence or 0) / max(least, *(abs(other.influence or 0) for other in run.examples))


def influence_text(run: Run, name: Callable[[Shown], str] = lambda example: example.id) -> str:
    if run.sql_source == "starter" and (starter := leader(run)):
        return f"The answer is the query of {name(starter)}, which nl2sql wrote for this question."
    if run.sql_source == "edited":
        return f"The answer is the query of run {run.follows or run.corrects}, changed without the model."
    if run.influence_method == "direct":
        how = "as it stands" if run.sql_source == "stored" else "with this question's values"
        return f"The answer is the query of {name(run.examples[0])}, {how}."
    if any(example.effect is None for example in run.examples):
        return "The model does not repeat its own answer, so no example can be credited."
    if first := leader(run):
        is_closest = (first.similarity or 0) >= max(example.similarity or 0 for example in run.examples)
        though = "" if is_closest else ", though it is not the most similar"
        return f"{name(first)} shaped this answer most{though}."
    if needed := [name(example) for example in run.examples if example.effect == "helped"]:
        return f"No one example led. The query changes without any one of: {', '.join(needed)}."
    if _matter_together(run):
        return "No one example mattered much, but together they did: they stand in for each other."
    return "No example mattered much."


def _matter_together(run: Run) -> bool:
    if run.influence_method == "counterfactual" and run.counterfactual:
        return run.counterfactual.replays[-1].rows_changed
    gain = sum(query.with_all - query.with_none for query in run.scored_queries)
    return run.influence_method == "leave_one_out" and gain >= BEYOND_FORM


def method_text(run: Run) -> str:
    assert run.influence_method
    repair = " The query was a repair, so its first form counts too." if len(run.scored_queries) > 1 else ""
    return METHODS[run.influence_method] + repair


def changes_from_leader(run: Run) -> list[Line]:
    first, sql = leader(run), run.written_sql or run.sql
    lines = diff(first.sql, sql) if first and first.sql and sql else []
    return lines if any(line.change != "kept" for line in lines) else []


def replay_lines(found: Counterfactual) -> list[tuple[str, str, Replay]]:
    """For each time that the question was asked again: how, and what came of it."""
    lines = [("Control, with every example", _change(found.control, "as recorded"), found.control)]
    for replay in found.replays:
        dropped = replay.without[0] if len(replay.without) == 1 else "any example"
        lines.append((f"Without {dropped}", _change(replay, "as the control"), replay))
    return lines


def _change(replay: Replay, same_as: str) -> str:
    if replay.sql is None:
        return "no answer"
    if not (replay.sql_changed or replay.rows_changed):
        return f"same SQL and rows {same_as}"
    return (
        f"{'other' if replay.sql_changed else 'same'} SQL, {'other' if replay.rows_changed else 'same'} rows"
    )


def replay_warning(found: Counterfactual) -> str:
    if found.control.sql_changed:
        return "The control wrote another query than the recorded one, so these changes may be chance."
    return "The recorded query gives other rows today." if found.control.rows_changed else ""


def verification_text(found: Verification) -> str:
    if found.error:
        verdict = f"The query no longer runs. {found.error}"
    elif found.is_partial:
        verdict = "The result still holds." if found.holds else "The result cannot be confirmed."
        verdict += f" Only its first {counted(len(found.rows), 'row')} could be compared."
    else:
        verdict = "The result still holds." if found.holds else "The result no longer holds."
    if found.stale_sources:
        return f"{verdict} It was tried on the spreadsheets as they are now. {' '.join(found.stale_sources)}"
    if found.data_changed:
        return f"{verdict} The database has been written to, copied or replaced since the run."
    if found.data_changed is None:
        return f"{verdict} The schema has not changed. The database does not tell whether the rows have."
    cause = "" if found.holds or found.error else ", so the query depends on the date or on chance"
    return f"{verdict} The database has not changed since the run{cause}."


def record_facts(run: Run, hash_length: int = 64) -> dict[str, str]:
    usage = run.usage
    tokens = f"{usage.evaluated_tokens:,} read, {usage.generated_tokens:,} written"
    count = "" if run.settings.get("k") is None else f"k = {run.settings['k']}, "
    fingerprint = (run.data_fingerprint or "unknown")[:hash_length]
    facts = {
        "Run": f"{run.run_id}, {run.started.astimezone():%Y-%m-%d %H:%M:%S %Z}, {usage.seconds:.1f} s",
        "Status": f"{run.status}, {run.support}" + (f" by {run.supported_by}" if run.supported_by else ""),
        "Marked": run.mark,
        "Model": run.model and _model_text(run.model, hash_length),
        "Retrieval": run.embedder and f"{run.settings['retrieval']}, {count}{run.embedder}",
        "Schema": run.given_tables and _given_text(run.given_tables),
        "Not shown": ", ".join(run.dropped_examples),
        "First try": 0 < len(run.first_examples) < len(run.examples)
        and f"saw only {', '.join(run.first_examples)}",
        "Tokens": run.model and tokens,
        "Database": f"{run.settings['database']}, fingerprint {fingerprint}",
        **_source_facts(run.source_files),
        "Result": run.result_sha256 and f"SHA-256 {run.result_sha256[:hash_length]}",
    }
    return {name: fact for name, fact in facts.items() if isinstance(fact, str) and fact}


def _source_facts(files: list[SourceFile]) -> dict[str, str]:
    """A hash is given whole, to be compared with that of the publisher's file."""
    labels = [f"Source {number}" if files[1:] else "Source" for number in range(1, len(files) + 1)]
    return {
        label: f"{one_line(file.name)}, SHA-256 {file.sha256 or 'not recorded'}"
        for label, file in zip(labels, files, strict=True)
    }


def _given_text(tables: dict[str, list[str]]) -> str:
    given = (f"{table} ({counted(len(columns), 'column')})" for table, columns in tables.items())
    return f"too large to give whole; the model was given {', '.join(given)}"


def _model_text(model: ModelIdentity, hash_length: int) -> str:
    server = f" at {model.path}" if "://" in model.path else ""
    return model.name + server + (f", SHA-256 {model.sha256[:hash_length]}" if model.sha256 else "")


def steps_text(example: Shown) -> list[str]:
    """For each step of an example that has several, whether the run followed it."""
    return [
        f"{'Followed' if step.followed else 'Skipped'} step {number}: "
        + shorten(one_line(step.input if step.action == QUERY else f"{step.action} {step.input}"), 100)
        for number, step in enumerate(example.steps, 1)
    ]


def step_source(step: Step) -> str:
    source = {
        "variant": "(another try by the model)",
        "mended": "(mended by nl2sql, without the model)",
        "example": "(an example's step, taken without the model)",
        "starter": "(a starter example's query, tried against the model's)",
        "edited": "(the earlier query, changed without the model)",
        "stored": "(a stored example's query)",
        "adapted": "(a stored example's query, with this question's values)",
    }.get(step.source, "")
    return f"{source} (a look around)".strip() if step.is_look else source
