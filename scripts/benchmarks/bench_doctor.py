"""The demo's questions with no stored examples, before and after `doctor --write`."""

import click

from bench_demo import QUESTIONS, is_right
from benchmark import scratch_workspace, share


@click.command()
@click.option("--model", required=True)
def main(model: str) -> None:
    with scratch_workspace(model=model) as workspace:
        workspace.remove_examples(*(example.id for example in workspace.examples()))
        for stage in ("before", "after"):
            if stage == "after":
                workspace.doctor(write=True)
            right = 0
            for item in QUESTIONS:
                answer, gold = workspace.ask(item["question"]), workspace.query(item["sql"]).rows
                verdict = is_right(answer.rows, gold, item.get("any_rows", False))
                right += verdict
                print(f"{'right' if verdict else 'WRONG'}  {item['question']}\n    {answer.sql}", flush=True)
            print(f"{model}, {stage}: {share(right, len(QUESTIONS))}")


if __name__ == "__main__":
    main()
