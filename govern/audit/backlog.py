"""The events that wait to be written, in bounded memory."""

from __future__ import annotations

import threading
from typing import Any, cast

from proxy.evidence import Event, Footprint

FULL_EVENTS = 50_000
FULL_CHARACTERS = 32_000_000  # of long shapes
LONG_SHAPE = 2_000

_DROPPED = Footprint("-- records were dropped while the audit log could not be written", "")


class Backlog:
    """Any thread adds at the end; one takes from the front.

    Once it is full, statements are refused, so what still comes is refusals and the statements that were under way.
    The former are dropped at twice the limit, which keeps room for the latter up to three times the limit.
    """

    def __init__(self) -> None:
        self._events: list[Event] = []
        self._lock = threading.Lock()
        self._long: set[Footprint] = set()  # those added since the last removal
        self._characters = 0
        self._loss: Event | None = None

    def __len__(self) -> int:
        return len(self._events)

    @property
    def full(self) -> bool:
        return len(self._events) >= FULL_EVENTS or self._characters >= FULL_CHARACTERS

    def add(self, event: Event) -> None:
        if len(self._events) < FULL_EVENTS and len(event.footprint.shape) < LONG_SHAPE:
            self._events.append(event)
        else:
            self._add_if_room(event)

    def oldest(self, count: int) -> list[Event]:
        return self._events[:count]

    def remove(self, count: int) -> None:
        with self._lock:
            del self._events[:count]
            self._long.clear()
            self._characters = 0

    def add_loss(self) -> int:
        """Adds one event that stands for all those dropped since the last call, and tells how many they were."""
        with self._lock:
            loss, self._loss = self._loss, None
        if loss is None:
            return 0
        self._events.append(loss)
        return loss.rows

    def _add_if_room(self, event: Event) -> None:
        room = 2 if event.outcome == "refused" else 3
        with self._lock:
            if len(self._events) >= room * FULL_EVENTS or self._characters >= room * FULL_CHARACTERS:
                loss = self._loss or Event(event.started, 0, "", None, "", "", cast(Any, "dropped"), None, 0, _DROPPED)
                self._loss = loss._replace(seconds=max(loss.seconds, event.started - loss.started), rows=loss.rows + 1)
                return
            self._events.append(event)
            if len(event.footprint.shape) >= LONG_SHAPE and event.footprint not in self._long:
                self._long.add(event.footprint)
                self._characters += len(event.footprint.shape)
