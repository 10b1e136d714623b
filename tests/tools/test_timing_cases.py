from hushmote_tools.bench.interfaces import cases


def test_every_command_and_route_has_a_timing_case():
    assert cases.uncovered() == []


def test_a_new_command_is_missed(monkeypatch):
    monkeypatch.setitem(cases.COMMANDS, "dance", ("dance", "dance"))
    assert cases.uncovered() == ["dance"]
