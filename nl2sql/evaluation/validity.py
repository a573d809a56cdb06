"""Whether a set of questions can measure what the user asks of it."""

from collections.abc import Sequence

from nl2sql.errors import InputError
from nl2sql.evaluation.plan import Plan
from nl2sql.evaluation.questions import Question
from nl2sql.examples.example import Example, question_key
from nl2sql.words import counted

_LISTED = 5


def check_questions(questions: Sequence[Question], plan: Plan, judged: Sequence[str]) -> None:
    judges_sql = any(metric.startswith("sql_judge") for metric in judged)
    if not judges_sql:
        _refuse(
            [q for q in questions if not (q.gold_sql or q.keywords or q.answer or q.gold_result)],
            "no gold 'sql', 'keywords' or 'answer'. Add one, or have a model judge the SQL with --judge sql",
        )
    if plan.labels and not plan.predictions:
        _refuse([q for q in questions if not (q.predicted_sql or q.predicted_result)], "no 'predicted_sql'")
    if any(question.gold_result for question in questions):
        _refuse([q for q in questions if not q.gold_result], "no 'gold_result', though others have one")
        if {"sql_judge_referenced", "sql_judge_all"} & set(judged):
            raise InputError("Recorded results come with no schema, so use --judge-schema none.")
    if plan.metric and not any(_has_gold(question, plan.metric, judged) for question in questions):
        raise InputError(
            f"--metric {plan.metric}: no question can be scored that way. The execution metrics and exact "
            "need gold 'sql', keywords needs 'keywords' or an 'answer', and the others need --judge-model."
        )


def _has_gold(question: Question, metric: str, judged: Sequence[str]) -> bool:
    if metric == "sql_judge":
        return any(name.startswith(metric) for name in judged)
    if metric == "answer":
        return metric in judged and bool(question.gold_sql or question.answer or question.gold_result)
    gold = (question.keywords or question.answer) if metric == "keywords" else question.gold_sql
    return bool(gold) and not question.gold_result


def _refuse(questions: Sequence[Question], lack: str) -> None:
    if questions:
        places = "".join(f"\n{question.place}: {question.text}" for question in questions)
        verb = "has" if len(questions) == 1 else "have"
        raise InputError(f"{counted(len(questions), 'question')} {verb} {lack}:{places}")


def overlap_warnings(questions: Sequence[Question], examples: Sequence[Example]) -> list[str]:
    stored = {question_key(example.question): example.id for example in examples}
    ids = [stored[key] for question in questions if (key := question_key(question.text)) in stored]
    if not ids:
        return []
    are = "is also a stored example" if len(ids) == 1 else "are also stored examples"
    return [
        f"{counted(len(ids), 'test question')} {are}, which flatters the result: "
        f"{', '.join(ids[:_LISTED])}{', …' if len(ids) > _LISTED else ''}. "
        "--leave-one-out hides each from its own question."
    ]
