"""A recording grows with the sum of its sources and headers, and not with their product."""

from gpuwheel.actions.replay.file_lists import from_lists, to_lists

HEADERS = {f"/project/ops/{number}.h": f"{number:064x}" for number in range(2000)}


def test_the_lists_give_back_every_file():
    files = HEADERS | {"/project/caf\udce9 \n.h": "0" * 64}
    lists = to_lists(files)
    assert from_lists(lists, lists.__getitem__) == files


def test_sources_with_nearly_the_same_headers_share_nearly_all_lists():
    stored = {}
    for number in range(200):
        own = {f"/project/ops/{number}.cpp": "1" * 64, f"/project/ops/{number}_own.h": "2" * 64}
        stored |= to_lists(HEADERS | own)
    one = sum(map(len, to_lists(HEADERS).values()))
    assert sum(map(len, stored.values())) < 15 * one
