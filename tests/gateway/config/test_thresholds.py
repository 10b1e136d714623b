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


@pytest.mark.parametrize("levels", ["", "above = 1\nbelow = 0"])
def test_a_threshold_needs_one_direction(tmp_path, levels):
    (file := tmp_path / "site.toml").write_text(f'[thresholds.odd]\nchannel = "co2"\n{levels}\n')
    with pytest.raises(UserError, match=r"line 1.*either `above` or `below`"):
        load_config(file)
