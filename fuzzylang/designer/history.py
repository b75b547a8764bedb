"""Undo and redo."""

import time
from collections import deque
from collections.abc import Hashable

_MAX_DEPTH = 500
_MAX_PAUSE = 2.0
"""In seconds. After a longer pause, typing starts a new undo step."""
TYPING = "typing"


class History[State]:
    """The states before and after the current one."""

    def __init__(self) -> None:
        self.past: deque[State] = deque(maxlen=_MAX_DEPTH)
        self.future: list[State] = []
        self._gesture: Hashable = None
        self._time = 0.0

    def record_change(self, previous: State, gesture: Hashable = None) -> None:
        """Add an undo step, unless the change continues the same `gesture` as the last one."""
        has_paused = gesture == TYPING and time.monotonic() - self._time > _MAX_PAUSE
        if gesture is None or gesture != self._gesture or has_paused:
            self.past.append(previous)
        self.future.clear()
        self._gesture, self._time = gesture, time.monotonic()

    def step_back(self, current: State) -> State:
        """Return the state before `current`, or `current` if there is none."""
        if not self.past:
            return current
        self._gesture = None
        self.future.append(current)
        return self.past.pop()

    def step_forward(self, current: State) -> State:
        """Return the state that was last undone, or `current` if there is none."""
        if not self.future:
            return current
        self._gesture = None
        self.past.append(current)
        return self.future.pop()
