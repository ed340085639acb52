from contextlib import closing

from coco_tui.store.store import Store


def test_the_last_value_of_a_setting_outlives_the_process(store):
    store.settings.put("panes", 1)
    store.settings.put("panes", {"log": [3, "é"]})
    with closing(Store(store.database.path)) as reopened:
        assert reopened.settings.all() == {"panes": {"log": [3, "é"]}}
