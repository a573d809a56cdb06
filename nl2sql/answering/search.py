"""When to ask the model for another query, and when to settle for the best so far."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from nl2sql.agent.dialogue import Dialogue
from nl2sql.agent.moves import Move
from nl2sql.agent.prompt import Prompt
from nl2sql.agent.transcript import Candidate, Ending
from nl2sql.answering.confidence import chance_of
from nl2sql.answering.contest import Contest
from nl2sql.answering.ranking import best, is_convincing, is_sound, without
from nl2sql.context import Context
from nl2sql.errors import ReplyError
from nl2sql.examples.leading import Lead

# How many variants may be drawn for one question.
_VARIANTS = {"low": 0, "normal": 3, "high": 4}
# At normal effort, how long they may be together. A long query that is wrong is seldom rescued.
_VARIANT_TOKENS = 90
# Below this confidence, variants are drawn even for a query in which no check found a fault.
_WORTH_MORE_EFFORT = 0.3


@dataclass
class _Drawn:
    """What the model wrote on the way, for the last choice."""

    rounds: list[list[Move]] = field(default_factory=list)
    """Each try with its variants."""
    set_aside: list[Move] = field(default_factory=list)
    """The first answer, if the model started again."""

    def candidates(self, chosen: Candidate | None) -> list[Candidate]:
        """One for each reply that was an answer, or was drawn beside one."""
        rounds = [r for r in self.rounds if any(m.is_answer or (chosen and m.candidate is chosen) for m in r)]
        # A query that the model ends on comes twice, with the same step.
        moves = {id(move.step): move for move in chain(*rounds, self.set_aside)}
        tried = [move.candidate for move in moves.values() if move.candidate]
        return [one for one in tried if one is chosen or not one.step.is_look]


def search(
    dialogue: Dialogue, contest: Contest, lead: Lead | None, effort: str
) -> tuple[Candidate | None, Ending]:
    """The chosen candidate comes with the `others`."""
    drawn = _Drawn()
    queries = _queries(dialogue, contest.prompt, lead, effort, drawn)
    try:
        first = list(islice(queries, 1))
        if first and first[0].is_answer and not lead and (winner := contest.settle(first[0].candidate)):
            drawn.rounds.append([*first, *(_variants(dialogue, effort) if effort == "high" else [])])
            winner.others = [one for one in drawn.candidates(None) if one is not winner]
            return winner, Ending()
        leader, ending = _converse(dialogue, chain(first, queries), effort, drawn)
    except ReplyError:
        if not drawn.candidates(None):
            raise
        leader, ending = None, Ending(wording="")  # One bad reply does not undo an earlier answer.
    candidates = sorted(drawn.candidates(leader), key=lambda one: one is not leader)
    chosen = best(candidates, dialogue.context)
    if chosen:
        chosen.others = without(chosen, [*candidates, *contest.losers])
    # The model's wording was about the leader's rows.
    return chosen, ending if chosen is leader or not ending.wording else replace(ending, wording=None)


def _converse(
    dialogue: Dialogue, queries: Iterator[Move], effort: str, so_far: _Drawn
) -> tuple[Candidate | None, Ending]:
    chosen: Candidate | None = None
    context = dialogue.context
    # Only these compete. A query that the model went on from was a look around, or a mistake.
    answers: list[Move] = []
    latest: Move | None = None
    has_varied = is_corrected = False
    for move in queries:
        if latest and _was_a_look(latest, move):
            latest.step.is_look = True
            chosen, has_varied = _candidate(_best_move(answers, context)), has_varied and is_corrected
        had_varied, drawn = has_varied, [move]
        so_far.rounds.append(drawn)
        # Where a variant costs a whole request, the model is first told what was wrong.
        is_due = is_corrected or dialogue.chat.model.can_fork
        if not has_varied and _wants_variants(move, dialogue, effort, is_due=is_due):
            has_varied = True
            drawn += _variants(dialogue, effort)

        leader = _best_move([*answers, *drawn] if move.is_answer else drawn, context) or move
        if move.is_answer or leader.is_answer:
            answers += drawn
            leader = replace(leader, is_answer=True)
            chosen = leader.candidate
            if chosen and (is_corrected or not _is_worth_telling(chosen, has_varied)):
                # Its wording was about its own rows.
                return chosen, dialogue.ending if chosen is move.candidate else Ending()
            if had_varied and move.is_repeat:
                return chosen, Ending(is_stuck=True)
        chosen, latest = leader.candidate or chosen, leader
        is_corrected |= leader.is_answer or leader.is_faulty
        dialogue.tell(leader)
    return chosen, dialogue.ending


def _was_a_look(earlier: Move, later: Move) -> bool:
    goes_on = later.candidate is not earlier.candidate and (later.is_answer or later.candidate is not None)
    return goes_on and not (earlier.is_answer or earlier.is_faulty)


def _queries(
    dialogue: Dialogue, prompt: Prompt, lead: Lead | None, effort: str, drawn: _Drawn
) -> Iterator[Move]:
    """If its first reply is an unconvincing answer, the model starts again with what was kept from it.

    That is the other examples, and an example's looks. A server's model may well take its own.
    """
    if lead and lead.is_sure and dialogue.chat.model.can_fork:
        dialogue.follow(lead)
        lead = None
    lead = lead if lead and lead.steps else None  # A server cannot be given an opening alone.
    for move in dialogue.queries():
        candidate, is_first = move.candidate, len(dialogue.chat.transcript.replies) == 1
        # A mere hint is too little to give up an answer for a look that may not be needed.
        needed = lead if lead and (lead.is_sure or not (candidate and is_sound(candidate))) else None
        may_start_again = is_first and move.is_answer and (prompt.held_back or needed) and effort != "low"
        if may_start_again and not is_convincing(candidate) and not dialogue.limit_reached():
            drawn.set_aside.append(move)
            dialogue.start_again(prompt.parts)
            if needed:
                dialogue.follow(needed)
        else:
            yield move


def _wants_variants(move: Move, dialogue: Dialogue, effort: str, *, is_due: bool) -> bool:
    candidate = move.candidate
    if not (move.is_answer or move.is_faulty):
        return effort == "high"  # It may be a look around. If the model ends on it, it comes again.
    if candidate and is_sound(candidate):
        return effort == "high" or not is_convincing(candidate) or _is_unlikely(candidate, dialogue)
    return is_due


def _is_unlikely(candidate: Candidate, dialogue: Dialogue) -> bool:
    """Without probabilities this is too often mistaken to spend a server's requests on."""
    return bool(candidate.writing) and chance_of(candidate, [], dialogue.context) < _WORTH_MORE_EFFORT


def _variants(dialogue: Dialogue, effort: str) -> Iterator[Move]:
    chat, count = dialogue.chat, _VARIANTS[effort]
    if effort == "normal":
        count = min(count, max(_VARIANT_TOKENS // max(chat.transcript.replies[-1].generated_tokens, 1), 1))
    for move in dialogue.variants(0 if chat.is_out_of_time else count):
        if move:
            yield move
        is_enough = effort != "high" and is_convincing(_candidate(move))
        # A local model has written them all at once, so there is nothing to save.
        if not chat.model.can_fork and (is_enough or chat.is_out_of_time):
            return


def _best_move(moves: Sequence[Move], context: Context) -> Move | None:
    replies = {id(move.step): move.candidate for move in moves if move.candidate}
    leader = best(list(replies.values()), context)
    return next((move for move in moves if leader and move.candidate is leader), None)


def _candidate(move: Move | None) -> Candidate | None:
    return move.candidate if move else None


def _is_worth_telling(candidate: Candidate, has_varied: bool) -> bool:
    return not is_sound(candidate) and (candidate.count("error") > 0 or not has_varied)
