"""Alerts by webhook. Kafka is the queue, so a dead receiver slows no agent and loses no alert."""

from sojourn.streams.webhooks.group import deliver_alerts

__all__ = ["deliver_alerts"]
