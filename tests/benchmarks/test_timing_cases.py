from benchmarks.interfaces import cases
from benchmarks.interfaces.timing import listed_commands
from hushmote_tools.cli import COMMANDS


def test_every_command_and_route_has_a_timing_case():
    assert listed_commands() == list(COMMANDS)
    assert cases.uncovered([*COMMANDS, "dance"]) == ["dance"]
