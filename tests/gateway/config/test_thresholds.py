import pytest

from hushmote.config.parsing import load_config
from hushmote.errors import UserError


def test_a_threshold_with_no_node_watches_every_node(tmp_path):
    (file := tmp_path / "site.toml").write_text('[thresholds.frost]\nchannel = "temperature"\nbelow = -1.5\n')
    (frost,) = thresholds = load_config(file).thresholds
    assert thresholds.naming("shed", "temperature") == [frost]
    assert not thresholds.naming("shed", "light")


def test_a_threshold_converts_to_the_unit_of_its_channel(tmp_path):
    table = '[thresholds.warm]\nchannel = "temperature"\nabove = 8\nhysteresis = 0.5\nunit = "degC"\n'
    (file := tmp_path / "site.toml").write_text(table)
    thresholds = load_config(file).thresholds
    (warm,) = thresholds.watching("shed", "temperature", "°F")
    assert (warm.level, warm.hysteresis, warm.unit) == (46.4, 0.9, "°F")
    assert not thresholds.watching("shed", "temperature", "V")

    file.write_text(table.replace("degC", "ppm") + 'node = "a"\n[nodes.a]\nchannels.temperature = {}')
    with pytest.raises(UserError, match=r"line 5.*in °C, which ppm does not convert to"):
        load_config(file)


@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        ("", "give `above`, `below`, or both"),
        ("above = 2\nbelow = 8", "write below = 2 and above = 8"),
        ("above = 8\nbelow = 2\nhysteresis = 6", "less than the width"),
        ('above = 8\nbelow = 2\n[thresholds."odd low"]\nchannel = "co2"\nbelow = 1', 'called "odd low"'),
        ('above = 8\nnode = "a"\nroom = 1', "cannot go with"),
        ("above = 8\nnodes = []", "would match nothing"),
        ('above = 8\ntemplate = "frige"\n[templates.fridge]', "Did you mean `fridge`"),
        ('above = 8\nseverity = "critcal"', "Did you mean `critical`"),
        ('above = 8\npublish = { topic = "fan", begin = "ON" }', "needs a broker"),
        ('above = 8\npublish = { topic = "fan/#", begin = "ON" }\n[mqtt]', "must be a topic without"),
        ('above = 8\npublish = { topic = "{name}", begin = "ON" }\n[mqtt]', "are filled in"),
        ('above = 8\npublish = { topic = "hushmote/status", begin = "ON" }\n[mqtt]', "gateway's own"),
        ('above = 8\npublish = { topic = "fan" }\n[mqtt]', "`begin` is missing"),
    ],
)
def test_a_mistake_in_a_threshold_is_named(tmp_path, lines, problem):
    (file := tmp_path / "site.toml").write_text(f'[thresholds.odd]\nchannel = "co2"\n{lines}\n')
    with pytest.raises(UserError, match=rf"line \d.*{problem}"):
        load_config(file)
