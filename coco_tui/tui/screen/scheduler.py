"""Paces repaints, and runs the long work of the rows on screen between keys."""

import asyncio
import time
from collections.abc import Callable, Sequence

from textual.app import App

from coco_tui.tui.toolkit.rows.base import Rows

_WORK_SLICE = 0.006
_BUSY_REPAINT = 0.05


class RepaintScheduler:
    """Decides when to call `draw`, which returns the rows that it drew, or None if there is no screen."""

    def __init__(
        self,
        app: App[None],
        draw: Callable[[], Sequence[Rows] | None],
        after_paint: Callable[[], None],
        on_error: Callable[[Exception], None],
    ) -> None:
        self._app = app
        self._draw = draw
        self._after_paint = after_paint
        self._on_error = on_error
        self._shown: Sequence[Rows] = ()
        self._timer: asyncio.TimerHandle | None = None
        self._last_repaint = 0.0
        self.worker: asyncio.Task[None] | None = None

    @property
    def is_idle(self) -> bool:
        return self._timer is None and (self.worker is None or self.worker.done())

    @property
    def _is_flooded(self) -> bool:
        return any(rows.has_deferred_work for rows in self._shown)

    def _cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def repaint_soon(self, *, at_once: bool = False) -> None:
        """Repaint after a change that no key caused, at a limited rate however many changes there are."""
        if at_once:
            self._cancel_timer()
        if self._timer is None:
            pace = _BUSY_REPAINT * (2 if self._is_flooded else 1)
            wait = 0 if at_once else max(self._last_repaint + pace - time.monotonic(), 0)
            self._timer = asyncio.get_running_loop().call_later(wait, self.repaint)

    def repaint(self) -> None:
        self._cancel_timer()
        started = time.monotonic()
        if (shown := self._draw()) is not None:
            self._shown, self._last_repaint = shown, started
            if self.worker is None or self.worker.done():
                self.worker = asyncio.create_task(self._advance_work())

    async def _advance_work(self) -> None:
        painted = asyncio.Event()
        if self._app.call_after_refresh(painted.set):
            await painted.wait()
        self._after_paint()
        has_advanced = False
        while self._app.is_running:
            deadline = time.monotonic() + _WORK_SLICE
            try:
                while any([rows.advance_work() for rows in self._shown]):  # noqa: C419 (each gets its turn)
                    has_advanced = True
                    if time.monotonic() > deadline:
                        break
                else:
                    break
            except Exception as error:
                self._on_error(error)
                break
            self.repaint_soon()
            await asyncio.sleep(0.001)
        if has_advanced or self._is_flooded:
            self.repaint_soon()
