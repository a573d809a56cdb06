"""Accuracy, support and time over the benchmark databases. If stopped, it goes on where it left off."""

import json
import random
import statistics
from collections import defaultdict
from contextlib import nullcontext
from pathlib import Path

import click

import nl2sql
from benchmark import benchmark_folders, is_right, prepare, read_jsonl, share
from nl2sql.evaluation.figures import score
from nl2sql.evaluation.plan import Plan
from nl2sql.evaluation.report import ScoredAnswer
from nl2sql.trace import QUERY
from recording import recording_of, replaying

# How many questions each of a source's databases gives to the 80 that changes are tuned on.
TUNING = {"geography": 14, "spider": 6, "bird": 9, "defog": 3}
# The newsroom's files that changes are tuned on. The misses on the others are not studied.
TUNING_FILES = {"donations", "flights", "jobs", "majors"}
LACKS_DATA = {"missing_period", "unknown_count", "unknown_subject"}
SOURCES = [*TUNING, "newsroom"]
VERDICTS = "verdicts.json"


def tuning_questions(folder: Path, source: str) -> list[dict]:
    questions = read_jsonl(folder / "dev.jsonl")
    if folder.name in TUNING_FILES:
        return questions
    chosen = random.Random(0).sample(range(len(questions)), TUNING.get(source, 0))
    return [questions[n] for n in sorted(chosen)]


def is_declined(run: nl2sql.Run) -> bool:
    """Whether it has no answer, and its reason blames the data."""
    signs = ("The data", "Nothing in the database", "The model found nothing")
    return any(sign in (run.reason or "") for sign in signs)


def lacks_data(run: nl2sql.Run) -> list[str]:
    return [finding.message for finding in run.findings if finding.code in LACKS_DATA]


def ask_unanswerable(folder: Path, workspace: nl2sql.Workspace) -> None:
    """Whether the reason is the right one takes a reader, so both are printed."""
    for item in (item for path in folder.glob("unanswerable.jsonl") for item in read_jsonl(path)):
        run = workspace.audit(workspace.ask(item["question"]).run_id)
        said = f"declined: {run.reason}" if run.reason else " ".join(lacks_data(run)) or "answered"
        print(f"    {item['id']} ({item['why']}) {said}", flush=True)


def facts(workspace: nl2sql.Workspace, outcome: ScoredAnswer, metric: str, *, is_tuning: bool) -> dict:
    """What one answer adds to each count, and its time."""
    run, right = workspace.audit(outcome.run_id), bool(outcome.verdicts[metric])
    queries = [step for step in run.steps if step.action == QUERY]
    first = mended = queries[0].input if queries else None
    if len(queries) > 1 and queries[1].source == "mended":
        mended = queries[1].input
    supported, warned = run.support == "supported", run.status == "answered" and bool(run.warnings)
    return {
        "question": run.question,
        "seconds": run.usage.seconds,
        "right": right,
        "no answer": run.status != "answered",
        "declined as lacking data": is_declined(run),
        "warned of lacking data": bool(lacks_data(run)),
        "without the model": run.sql_source in ("stored", "adapted"),
        "a starter's query": run.sql_source == "starter",
        "supported": supported,
        "supported and right": supported and right,
        "tuning": is_tuning,
        "first query right": is_right(workspace, first, outcome.gold.sql),
        "right once mended": is_right(workspace, mended, outcome.gold.sql),
        "warned and right": warned and right,
        "warned and wrong": warned and not right,
    }


def accuracy(answers: list[dict], earlier: dict[str, bool]) -> str:
    """With its 95% interval, and the answers won and lost among those that `earlier` has too."""
    found = score(answer["right"] for answer in answers)
    text = "{}, {:.0%} to {:.0%}".format(share(found.right, found.total), *found.interval)
    pairs = [(earlier[one["question"]], one["right"]) for one in answers if one["question"] in earlier]
    changes = f", won {pairs.count((False, True))} and lost {pairs.count((True, False))} of {len(pairs)}"
    return text + changes if pairs else text


def describe(answers: list[dict], earlier: dict[str, bool]) -> str:
    names = [name for name in answers[0] if name not in ("question", "seconds", "right")]
    counts = ", ".join(f"{name} {sum(answer[name] for answer in answers)}" for name in names)
    seconds = statistics.median(answer["seconds"] for answer in answers)
    return f"right {accuracy(answers, earlier)}; median {seconds:.1f} s; {counts}"


def print_source(source: str, answers: list[dict], earlier: dict[str, bool]) -> None:
    print(f"{source}: {describe(answers, earlier)}")
    for name, is_tuning in (("tuned on", True), ("the others", False)):
        if half := [answer for answer in answers if answer["tuning"] == is_tuning]:
            print(f"  {name}: right {accuracy(half, earlier)}", flush=True)


def ask_all(folder: Path, source: str, work: Path, *, model: str, tuning: bool, empty: bool) -> list[dict]:
    tuned_on = tuning_questions(folder, source)
    questions = tuned_on if tuning else read_jsonl(folder / "dev.jsonl")
    if not questions:
        return []
    root = work / (f"{folder.name}-empty" if empty else folder.name)
    prepare(folder, root, examples=not empty)
    asked = root / "questions.jsonl"
    asked.write_text("".join(json.dumps(question) + "\n" for question in questions))
    metric = "tolerant" if source == "newsroom" else "set"
    with nl2sql.open(root, model=model) as workspace:
        report = workspace.evaluate(Plan(file=asked, metric=metric, resume=True, baseline=False))
        ask_unanswerable(folder, workspace)
        return [
            facts(workspace, outcome, metric, is_tuning=question in tuned_on)
            for question, outcome in zip(questions, report.contenders[0].outcomes, strict=True)
        ]


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("work", type=click.Path(path_type=Path))
@click.option("--model", default="smol-1.7b")
@click.option("--source", "sources", multiple=True, type=click.Choice(SOURCES), help="Default: all.")
@click.option("--tuning", is_flag=True, help="Only the questions that changes are tuned on.")
@click.option("--empty", is_flag=True, help="With no stored examples.")
@click.option(
    "--replay", is_flag=True, help="Use recorded replies, and record new ones. Times then mean nothing."
)
@click.option("--against", type=click.Path(exists=True, path_type=Path), help="An earlier run's WORK.")
def main(data: Path, work: Path, sources: list[str], replay: bool, against: Path | None, **options) -> None:
    """DATA holds the benchmark folders. Workspaces, with every run, are kept in WORK."""
    earlier = json.loads((against / VERDICTS).read_text()) if against else {}
    by_source, verdicts = defaultdict(list), {}
    with replaying(recording_of(options["model"])) if replay else nullcontext() as recording:
        for source in sources or SOURCES:
            for folder in benchmark_folders(data.absolute() / source):
                if answers := ask_all(folder, source, work.absolute(), **options):
                    by_source[source] += answers
                    verdicts |= {answer["question"]: answer["right"] for answer in answers}
                    (work / VERDICTS).write_text(json.dumps(verdicts))
                    print(f"  {folder.name}: {describe(answers, earlier)}", flush=True)
            if by_source[source]:
                print_source(source, by_source[source], earlier)
    if len(by_source) > 1:
        print(f"all: {describe([answer for answers in by_source.values() for answer in answers], earlier)}")
    if recording:
        print(recording)


if __name__ == "__main__":
    main()
