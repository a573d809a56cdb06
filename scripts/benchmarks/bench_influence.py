"""Whether `audit --influence` names an example that was planted with a quirk, and clears an unrelated one."""

import json
import re
import resource
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import click
import yaml

import nl2sql
from benchmark import scratch_workspace, share

ROLES = ("planted", "rival", "control")


@dataclass
class Audited:
    database: str
    ranks_first: bool
    led: bool
    most_similar: bool
    control: dict
    seconds: float


def following_runs(workspace: nl2sql.Workspace, case: dict) -> list[tuple[str, dict[str, str]]]:
    """The runs that follow the case's quirk, each with the ids of the case's examples."""
    workspace.remove_examples(*(example.id for example in workspace.examples()))
    # Retrieval would leave the control out, so it is pinned. Two more make three examples.
    ids = {role: workspace.add(*case[role], pinned=role == "control").id for role in ROLES}
    found = []
    for question in case["questions"]:
        answer = workspace.ask(question, k=2)
        was_shown = any(example.id == ids["planted"] for example in answer.examples)
        follows = was_shown and re.search(case["quirk"], answer.sql or "", re.IGNORECASE)
        print(f"  {'follows' if follows else 'ignores'} ({answer.sql_source}): {answer.sql}", flush=True)
        if follows and answer.sql_source == "model":
            found.append((answer.run_id, ids))
    return found


def audit(root: Path, database: str, run_id: str, ids: dict[str, str]) -> Audited:
    """In a new process, as a user would run it."""
    started = time.monotonic()
    command = [sys.executable, "-m", "nl2sql", "-C", root, "audit", run_id, "--influence", "--json"]
    examples = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["examples"]
    seconds = time.monotonic() - started
    roles = {name: role for role, name in ids.items()}
    by_role = {roles.get(example["id"], example["id"]): example for example in examples}
    planted = by_role["planted"]
    others = [example for example in examples if example is not planted]
    scores = (
        f"{role} {e['influence']:+.1f} {e['effect']} ({e['similarity']:.2f})" for role, e in by_role.items()
    )
    print(f"  {seconds:.1f} s: {', '.join(scores)}", flush=True)
    return Audited(
        database,
        ranks_first=all(planted["influence"] > other["influence"] for other in others),
        led=planted["effect"] == "led",
        most_similar=all(planted["similarity"] > other["similarity"] for other in others),
        control=by_role["control"],
        seconds=seconds,
    )


def report(found: list[Audited]) -> None:
    hidden = [one for one in found if not one.most_similar]
    controls = [one.control for one in found]
    print(f"answers that follow the quirk: {len(found)}, on {len({f.database for f in found})} databases")
    print(f"planted example first by influence: {share(sum(f.ranks_first for f in found), len(found))}")
    print(f"  and said to have led: {share(sum(f.led for f in found), len(found))}")
    print(f"  first by similarity: {share(len(found) - len(hidden), len(found))}")
    print(
        f"  first by influence where not by similarity: {sum(f.ranks_first for f in hidden)} of {len(hidden)}"
    )
    print(
        f"control called influential: {share(sum(c['effect'] != 'little' for c in controls), len(controls))}"
    )
    print(f"  above 1 nat either way: {sum(abs(c['influence']) >= 1 for c in controls)}")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    print(f"median {statistics.median(f.seconds for f in found):.1f} s, peak {peak:.2f} GB")


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--model", default="smol-1.7b")
def main(data: Path, model: str) -> None:
    """DATA holds the benchmark folders."""
    found = []
    for name, cases in yaml.safe_load(Path(__file__).with_name("planted_examples.yaml").read_text()).items():
        print(name)
        with scratch_workspace(next((data / name).glob("*.sqlite")), model=model) as workspace:
            runs = [run for case in cases for run in following_runs(workspace, case)]
            workspace.close()  # The audits load a model of their own.
            found += [audit(workspace.root, name, *run) for run in runs]
    report(found)


if __name__ == "__main__":
    main()
