"""The settings that Sojourn gives a topic, and those that its promises rest on."""

from collections.abc import Mapping

from sojourn.infra.kafka.clients import BATCH_BYTES

_LEAST_MESSAGE_BYTES = BATCH_BYTES + 1024  # a full batch, with Kafka's framing


def new_settings(days: float, *, compacted: bool) -> dict[str, str]:
    kept_ms = round(days * 86_400_000)
    # Kafka only deletes or compacts a segment that it has closed.
    rolling = {"segment.ms": str(max(kept_ms // 7, 60_000))}
    if compacted:
        return rolling | {"cleanup.policy": "compact", "max.compaction.lag.ms": str(kept_ms)}
    return rolling | {"cleanup.policy": "delete", "retention.ms": str(kept_ms)}


def corrections(found: Mapping[str, str], *, compacted: bool) -> dict[str, str]:
    """What must change before the topic is safe to use. A broker may leave a setting out."""
    needed = {}
    policy = "compact" if compacted else "delete"
    if found.get("cleanup.policy", policy) != policy:
        needed["cleanup.policy"] = policy
    if int(found.get("max.message.bytes", _LEAST_MESSAGE_BYTES)) < _LEAST_MESSAGE_BYTES:
        needed["max.message.bytes"] = str(2 * BATCH_BYTES)
    return needed


def risks(found: Mapping[str, str], replicas: int, brokers: int) -> list[str]:
    """What lets the loss of one broker lose acknowledged records, on a cluster that could do better."""
    risky = {
        "one replica": replicas == 1 < brokers,
        "min.insync.replicas=1": replicas > 2 and found.get("min.insync.replicas") == "1",
        "unclean.leader.election.enable=true": found.get("unclean.leader.election.enable") == "true",
    }
    return [risk for risk, present in risky.items() if present]
