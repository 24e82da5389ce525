"""Which partition a user belongs to, in Kafka and in Redis alike."""

import numpy as np

from sojourn.models.core.arrays import Ints, Keys


def partition_of(users: Keys, partitions: int) -> Ints:
    """Partitions are equal ranges of keys, so users in key order are in partition order too."""
    return (users >> np.uint64(32)).astype(np.int64) * partitions >> 32
