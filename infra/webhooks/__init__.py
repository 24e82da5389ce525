"""Webhooks: the receiver, and the record of what it has been sent."""
