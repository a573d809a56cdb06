"""How many wrong newsroom answers one correction in words puts right, and how many three moves do."""

from collections import Counter
from contextlib import nullcontext
from pathlib import Path

import click

import nl2sql
from bench_accuracy import TUNING_FILES
from benchmark import TEACHING, benchmark_folders, gives_gold, rate, read_jsonl, workspace_named
from recording import recording_of, replaying
from scripted_user import moves_to_gold


def in_words(workspace: nl2sql.Workspace, wrong: nl2sql.Answer, item: dict, model: str) -> nl2sql.Answer:
    """A correction was written for one wrong answer of one model."""
    corrections = read_jsonl(TEACHING / "corrections.jsonl")
    texts = {one["id"]: one["correction"] for one in corrections if one["model"] == model}
    if item["id"] not in texts:
        raise click.ClickException(f"corrections.jsonl has nothing for {model}'s answer to {item['id']}.")
    return workspace.correct(wrong.run_id, texts[item["id"]])


def by_moves(workspace: nl2sql.Workspace, answer: nl2sql.Answer, item: dict, kinds: Counter) -> nl2sql.Answer:
    """The moves are found by trying them on the query, and then made as a user would make them."""
    moves = moves_to_gold(workspace, answer, item) if answer.status == "answered" else []
    for move in moves:
        answer = workspace.correct(answer.run_id, **move)
    kinds.update([f"{len(moves)} moves", *(["with a pick"] if any("pick" in move for move in moves) else [])])
    return answer


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("work", type=click.Path(path_type=Path))
@click.argument("way", type=click.Choice(["words", "moves"]))
@click.option("--model", default="smol-1.7b")
@click.option("--tuning", is_flag=True, help="Only the files that changes are tuned on.")
@click.option("--replay", is_flag=True, help="Use recorded replies, and record new ones.")
@click.option("--verbose", is_flag=True, help="Print each correction.")
def main(data: Path, work: Path, way: str, model: str, **flags: bool) -> None:
    """DATA holds the benchmark folders. Workspaces, with every run, are kept in WORK."""
    verdicts, kinds = {True: [], False: []}, Counter()
    folders = benchmark_folders(data / "newsroom")
    with replaying(recording_of(model)) if flags["replay"] else nullcontext():
        for folder in (one for one in folders if one.name in TUNING_FILES or not flags["tuning"]):
            with workspace_named(data.absolute(), folder.name, work.absolute(), model=model) as workspace:
                for item in read_jsonl(folder / "dev.jsonl"):
                    if gives_gold(workspace, (wrong := workspace.ask(item["question"])).sql, item):
                        continue
                    if way == "words":
                        new = in_words(workspace, wrong, item, model)
                        kinds[new.sql_source or "no answer"] += 1
                    else:
                        new = by_moves(workspace, wrong, item, kinds)
                    verdicts[folder.name in TUNING_FILES].append(
                        right := gives_gold(workspace, new.sql, item)
                    )
                    if flags["verbose"]:
                        print(right, item["id"], new.sql_source, new.sql or new.reason, sep="\t", flush=True)
    print(f"{way}: put right {rate(verdicts[True] + verdicts[False])}; {dict(sorted(kinds.items()))}")
    if verdicts[False]:
        print(f"  tuned on: {rate(verdicts[True])}; the others: {rate(verdicts[False])}")


if __name__ == "__main__":
    main()
