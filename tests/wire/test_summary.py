import pytest

from coco_tui.wire.records import parse
from coco_tui.wire.summary import summarize
from tests.wire.logs import event


@pytest.mark.parametrize(
    ("elapsed", "shown"),
    [("1.5", "1.5 ms"), ("17.1", "17 ms"), ("2500.0", "2.5 s"), ("soon", ""), ("inf", ""), ("nan", "")],
)
def test_an_http_row_spells_its_time_as_a_frame_does(elapsed, shown):
    assert summarize(parse(event("http", method="POST", status="200", elapsed_ms=elapsed))).latency == shown
