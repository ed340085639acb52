from dataclasses import replace

import pytest

from coco_tui.client.sources import parse_address
from coco_tui.store.display_names import display_name


@pytest.mark.parametrize(
    "labels",
    [
        {"stdio:python /srv/old/server.py": "w old", "stdio:python /srv/new/server.py": "w new"},
        {"http://127.0.0.1:8001/mcp": "w 8001", "http://127.0.0.1:8002/mcp": "w 8002"},
        {"https://a.example/mcp": "w a.example", "https://b.example/mcp": "w b.example"},
        {"stdio:python server.py": "w #1", "stdio:python server.py --beta": "w --beta"},
        {"stdio:serve a b": "w #1", "stdio:serve b a": "w #2"},
    ],
)
def test_servers_that_report_one_name_get_a_short_part_of_their_address(store, labels):
    specs = map(parse_address, labels)
    servers = [store.servers.save(replace(spec, name=spec.address)) for spec in specs]
    reported = [(server, "w") for server in servers]
    assert [display_name(server, "w", reported) for server in servers] == list(labels.values())
