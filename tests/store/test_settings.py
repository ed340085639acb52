from contextlib import closing

from coco_tui.store.library import Library


def test_the_last_value_of_a_setting_outlives_the_process(library):
    library.settings.put("panes", 1)
    library.settings.put("panes", {"log": [3, "é"]})
    with closing(Library(library.database.path)) as reopened:
        assert reopened.settings.all() == {"panes": {"log": [3, "é"]}}
