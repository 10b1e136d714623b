"""The [models] table of site.toml."""

from dataclasses import dataclass

from hushmote.config.table import Table

SWITCHES = ("faults", "forecasts", "routines", "stand_ins")  # each is named after its analysis


@dataclass(frozen=True)
class ModelsConfig:
    faults: bool = True
    forecasts: bool = True
    routines: bool = True
    stand_ins: bool = True
    independent: frozenset[str] = frozenset()  # NODE or NODE/CHANNEL

    def is_off(self, analysis: str) -> bool:
        return analysis in SWITCHES and not getattr(self, analysis)

    def is_independent(self, node: str, channel: str) -> bool:
        """Has the owner said that its neighbours tell nothing about it, as for a freezer?"""
        return node in self.independent or f"{node}/{channel}" in self.independent


def read(root: Table) -> ModelsConfig:
    table = root.table("models")
    table.allow(*SWITCHES, "independent")
    independent = frozenset(table.texts("independent"))
    return ModelsConfig(independent=independent, **{name: table.flag(name, True) for name in SWITCHES})
