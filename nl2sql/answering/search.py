"""When to ask the model for another query, and when to settle for the best so far."""

from collections.abc import Iterator, Sequence

from nl2sql.agent.dialogue import Dialogue
from nl2sql.agent.moves import Move
from nl2sql.agent.prompt import Prompt
from nl2sql.agent.transcript import Candidate, Ending
from nl2sql.answering.ranking import best, is_convincing, is_sound

# How many variants may be drawn for one question.
_VARIANTS = {"low": 0, "normal": 3, "high": 4}
# At normal effort, how many tokens they may take together. A long query that is wrong is seldom rescued.
_VARIANT_TOKENS = 110


def search(dialogue: Dialogue, prompt: Prompt, effort: str) -> tuple[Candidate | None, Ending]:
    chosen: Candidate | None = None
    every: list[Move] = []
    has_varied = False
    for turn, (move, is_answer) in enumerate(_queries(dialogue, prompt, effort), 1):
        had_varied, drawn = has_varied, [move]
        # Where a variant costs a whole request, the model is first told what was wrong.
        is_due = turn > 1 or (dialogue.chat.model.can_fork and is_answer)
        if not has_varied and _wants_variants(move, effort, is_answer=is_answer, is_due=is_due):
            has_varied = True
            drawn += _variants(dialogue, effort)
        every += drawn

        leader = _best_move(every if is_answer else drawn) or move
        chosen = leader.candidate or chosen
        if (
            is_answer
            and leader.candidate
            and (turn > 1 or not _is_worth_telling(leader.candidate, has_varied))
        ):
            break
        if is_answer and had_varied and move.is_repeat:
            return chosen, Ending(is_stuck=True)
        dialogue.tell(leader, is_answer=is_answer)
    return chosen, dialogue.ending


def _queries(dialogue: Dialogue, prompt: Prompt, effort: str) -> Iterator[tuple[Move, bool]]:
    """If its first reply is an unconvincing answer, the model starts again with the examples held back."""
    for move, is_answer in dialogue.queries():
        may_start_again = prompt.held_back and effort != "low" and len(dialogue.chat.transcript.replies) == 1
        if (
            may_start_again
            and is_answer
            and not is_convincing(move.candidate)
            and not dialogue.limit_reached()
        ):
            dialogue.start_again(prompt.parts)
        else:
            yield move, is_answer


def _wants_variants(move: Move, effort: str, *, is_answer: bool, is_due: bool) -> bool:
    candidate = move.candidate
    if candidate and move.is_repeat and not is_answer:
        return False
    if candidate and is_sound(candidate):
        return effort == "high" or (is_answer and not is_convincing(candidate))
    return is_due and (is_answer or not candidate)


def _variants(dialogue: Dialogue, effort: str) -> Iterator[Move]:
    chat, tokens = dialogue.chat, 0
    for number in range(1, _VARIANTS[effort] + 1):
        if (tokens > _VARIANT_TOKENS and effort != "high") or chat.replies_left <= 0 or chat.is_out_of_time:
            return
        move, reply = dialogue.variant(number)
        tokens += reply.generated_tokens
        if move:
            yield move
            if is_convincing(move.candidate) and effort != "high":
                return


def _best_move(moves: Sequence[Move]) -> Move | None:
    leader = best([move.candidate for move in moves if move.candidate])
    return next((move for move in moves if leader and move.candidate is leader), None)


def _is_worth_telling(candidate: Candidate, has_varied: bool) -> bool:
    return not is_sound(candidate) and (candidate.count("error") > 0 or not has_varied)
