"""No modules import each other in a circle, counting imports inside functions and for types."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def import_cycle(package):
    graph = grimp.build_graph(package, cache_dir=None, exclude_type_checking_imports=False)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        return " imports ".join(reversed(error.args[1]))
    return None


def test_the_package_has_no_import_cycle():
    assert import_cycle("coco_tui") is None


@pytest.mark.parametrize("opening", ["def later():", "from typing import TYPE_CHECKING\nif TYPE_CHECKING:"])
def test_a_deferred_import_counts(tmp_path, monkeypatch, opening):
    (package := tmp_path / "circular").mkdir()
    (package / "__init__.py").touch()
    (package / "a.py").write_text("from circular import b\n")
    (package / "b.py").write_text(f"{opening}\n    from circular.a import b\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert "circular.b imports circular.a" in import_cycle("circular")
