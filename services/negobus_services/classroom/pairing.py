"""Who plays whom in a round."""

from collections.abc import Mapping, Sequence

from negobus.rules.turns import opponent

Pair = tuple[str | None, str | None]
"""The students in the two seats. None stands for the agent."""


def pair_up(students: Sequence[str], last_pair: Mapping[str, Pair], with_agent: bool) -> list[Pair]:
    """Each student takes the seat that they did not have in their `last_pair`, as far as numbers allow.

    Partners stay together if both are here. The others are paired in the order given, and an odd one out
    gets the agent. `with_agent` gives everyone the agent.
    """

    def due(student: str, otherwise: float) -> float:
        return opponent(last_pair[student].index(student)) if student in last_pair else otherwise

    def against_agent(student: str, seat_if_new: int) -> Pair:
        return (None, student) if due(student, seat_if_new) else (student, None)

    if with_agent:
        half = len(students) / 2
        return [against_agent(student, int(place >= half)) for place, student in enumerate(students)]
    last_pairs = dict.fromkeys(last_pair[student] for student in students if student in last_pair)
    pairs: list[Pair] = [
        (second, first)
        for first, second in last_pairs
        if all(each in students and last_pair[each] == (first, second) for each in (first, second) if each)
        if first and second
    ]
    paired = {student for pair in pairs for student in pair}
    # Those due the first seat come first and those due the second last, so the two ends suit each other.
    rest = sorted((student for student in students if student not in paired), key=lambda each: due(each, 0.5))
    while len(rest) > 1:
        pairs.append((rest.pop(0), rest.pop()))
    return pairs + [against_agent(student, 0) for student in rest]
