"""The best few of many."""

from sojourn.models.arrays import Floats, Ints, inner


@inner
def choose_best(scores: Floats, count: int, floor: float, chosen: Ints) -> int:
    """Fill `chosen` with the best of the first `count` scores above `floor`, best first. Returns how many."""
    size = 0
    for index in range(count):
        if scores[index] > floor:
            place = min(size, len(chosen) - 1)
            size = place + 1
            while place and scores[chosen[place - 1]] < scores[index]:
                chosen[place] = chosen[place - 1]
                place -= 1
            chosen[place] = index
            if size == len(chosen):
                floor = scores[chosen[size - 1]]
    return size
