"""Draws an image with two pixels to a cell."""

import io
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from rich.color import Color
from rich.style import Style

from coco_tui.errors import CocoError
from coco_tui.tui.toolkit.lines import Line
from coco_tui.tui.toolkit.theme import page_colour
from coco_tui.tui.toolkit.tree.text import WrappedBranch

if TYPE_CHECKING:
    from PIL.Image import Image

# Pillow can open more, some of it by running other programs.
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "ICO")
_KEPT_SIZE = (512, 512)
_FEWEST_ROWS = 6
_SMALLEST_WIDTH = 16


class ImageBranch(WrappedBranch):
    """A branch that decodes an image in a thread, and scales it to the pane."""

    def __init__(self, read: Callable[[], bytes]) -> None:
        super().__init__()
        self._read = read
        self._decoded: tuple[Image, str] | None = None
        self._lines = [[("decoding…", "faint")]]

    def make_rows(self) -> Iterator[None]:
        if self._decoded is None:
            pool = ThreadPoolExecutor(max_workers=1)
            decoding = pool.submit(self._decode)
            pool.shutdown(wait=False)
            while not wait([decoding], timeout=0.005).done:
                yield
            try:
                self._decoded = decoding.result()
            except CocoError as error:
                self._lines = [[(f"cannot be drawn: {error.message}", "warning")]]
        if self._decoded:
            image, caption = self._decoded
            self._lines = [*self._draw(image), [(caption, "faint")]]
        yield

    def _decode(self) -> "tuple[Image, str]":
        data = self._read()
        try:
            return self._open(data, is_lenient=False)
        except CocoError as error:
            # Browsers draw past a wrong checksum or an early end.
            with suppress(CocoError):
                image, caption = self._open(data, is_lenient=True)
                return image, f"{caption}, damaged"
            raise error

    def _open(self, data: bytes, is_lenient: bool) -> "tuple[Image, str]":
        import PIL.Image
        import PIL.ImageFile

        PIL.ImageFile.LOAD_TRUNCATED_IMAGES = is_lenient
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error", PIL.Image.DecompressionBombWarning)
                image = PIL.Image.open(io.BytesIO(data), formats=_FORMATS)
            caption = f"{image.format} {image.width}×{image.height}"
            image.thumbnail(_KEPT_SIZE)
            return image.convert("RGBA"), caption
        except PIL.UnidentifiedImageError:
            raise CocoError(f"it is none of {', '.join(_FORMATS)}") from None
        except Exception as error:
            # A damaged file can raise nearly anything in a decoder.
            raise CocoError(str(error)) from None

    def _draw(self, image: "Image") -> list[Line]:
        import PIL.Image

        rows = max(self.context.height - 2, _FEWEST_ROWS)
        scale = min(self.width / image.width, 2 * rows / image.height, max(1, _SMALLEST_WIDTH / image.width))
        size = max(int(image.width * scale), 1), max(round(image.height * scale / 2), 1) * 2
        page = PIL.Image.new("RGBA", size, page_colour(self.context.theme))
        page.alpha_composite(image.resize(size, PIL.Image.Resampling.BOX))
        pixels: Any = page.convert("RGB").load()
        return [
            [
                ("▀", Style.from_color(Color.from_rgb(*pixels[x, y]), Color.from_rgb(*pixels[x, y + 1])))
                for x in range(size[0])
            ]
            for y in range(0, size[1], 2)
        ]
