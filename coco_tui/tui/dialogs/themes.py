"""Offers the themes in a list that shows each one as the cursor reaches it."""

from collections.abc import Callable
from functools import partial

from textual.geometry import Region, Size

from coco_tui.tui.toolkit.dialogs.base import DialogHost
from coco_tui.tui.toolkit.dialogs.basic import MenuItem, Picker
from coco_tui.tui.toolkit.theme import AUTOMATIC, THEMES


class ThemePicker(Picker):
    """A picker that previews the selected theme. Closing it brings back the one from before."""

    def __init__(
        self, app: DialogHost, current: str, show: Callable[[str], None], choose: Callable[[str], None]
    ) -> None:
        notes = {name: "dark" if theme.dark else "light" for name, theme in THEMES.items()}
        notes = {AUTOMATIC: "as the terminal", **notes}
        super().__init__(
            app, "Theme", [MenuItem(note, name, partial(choose, name)) for name, note in notes.items()], 34
        )
        self._restore = partial(show, current)
        self.rows.move_to(list(notes).index(current))
        self.rows.on_move = lambda: show(item.title if (item := self.rows.selected) else current)

    def region(self, screen: Size) -> Region:
        # At the left, it leaves the request and the response in view.
        return super().region(screen)._replace(x=0)

    def close(self) -> None:
        self._restore()
        super().close()
