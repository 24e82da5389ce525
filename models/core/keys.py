"""Users and venues are known by 64-bit keys, so that workers need no shared dictionary."""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Ints, Keys, inner, kernel

ABSENT = -1


class KeyTable(NamedTuple):
    """Numbers keys from zero. An open-addressing hash table made of plain arrays."""

    keys: Keys
    slots: Ints  # int32; a power of two long, and at most half full


def number(keys: Keys) -> tuple[KeyTable, Ints]:
    """Number the distinct keys in order of first appearance, and give each input its number."""
    numbers = np.empty(len(keys), np.int32)
    seen = np.empty(len(keys), np.uint64)
    done = count = 0
    while True:
        slots = np.full(1 << (4 * count + 64).bit_length(), ABSENT, np.int32)
        done, count = _fill(KeyTable(seen, slots), count, keys, done, numbers)
        if done == len(keys):
            return KeyTable(seen[:count].copy(), slots), numbers


@kernel
def _fill(table: KeyTable, count: int, keys: Keys, done: int, numbers: Ints) -> tuple[int, int]:
    """Reinsert the first `count` keys of the table, then number `keys` until it is half full."""
    for known in range(count):
        table.slots[_slot(table, table.keys[known])] = known
    while done < len(keys) and 2 * count < len(table.slots):
        slot = _slot(table, keys[done])
        if table.slots[slot] == ABSENT:
            table.slots[slot] = count
            table.keys[count] = keys[done]
            count += 1
        numbers[done] = table.slots[slot]
        done += 1
    return done, count


@inner
def _slot(table: KeyTable, key: np.uint64) -> int:
    mask = len(table.slots) - 1
    slot = np.int64((key * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)) & mask
    while table.slots[slot] != ABSENT and table.keys[table.slots[slot]] != key:
        slot = (slot + 1) & mask
    return int(slot)


@inner
def find(table: KeyTable, key: np.uint64) -> int:
    """The key's number, or `ABSENT`."""
    return int(table.slots[_slot(table, key)])


@kernel
def find_all(table: KeyTable, keys: Keys) -> Ints:
    numbers = np.empty(len(keys), np.int32)
    for index in range(len(keys)):
        numbers[index] = find(table, keys[index])
    return numbers


def mix(state: Keys, value: Keys | Ints) -> Keys:
    """Fold a column into a column of hashes (the SplitMix64 finaliser). Stored ids depend on it."""
    mixed = (state ^ value.astype(np.uint64)) + np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    hashes: Keys = mixed ^ (mixed >> np.uint64(31))
    return hashes
