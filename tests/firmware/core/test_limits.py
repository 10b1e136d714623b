from hushmote_node.core.channels import Channels
from hushmote_node.core.limits import CLEAR, HELD, NEAR, decode_limits, encode_limit
from hushmote_node.core.settings import MAX_COUNTS, Settings, decode_settings
from hushmote_node.core.snapshot import freeze, thaw
from tests.firmware.rig import thermometer

COLD = (-1, 10, 5, 2)  # below -10 for two periods, and back at -5


def settings_with(*limits):
    settings = Settings(7, 30, 3600, 0, [thermometer(), thermometer()])
    settings.channels[1].limits = b"".join(encode_limit(limit) for limit in limits)
    return decode_settings(settings.encode())


def test_limits_travel_in_the_settings_and_add_nothing_where_there_are_none():
    limits = [COLD, (1, MAX_COUNTS, -MAX_COUNTS, 604_800)]
    assert [decode_limits(each.limits) for each in settings_with(*limits).channels] == [[], limits]
    assert len(settings_with().encode()) == 12


def test_only_a_change_of_side_calls_for_a_frame_even_through_deep_sleeps():
    settings, sent = settings_with(COLD), []
    channels = Channels(settings, 0, 100, lambda record: None)
    for number, value in enumerate((0, -10, -11, -11, -9, -11, -11, -11, -6, -12, -5, -10)):
        if channels.sample([0, value]):
            channels.live_section(number, 100, 100)
            channels.confirm(0)
            sent.append((number, channels.all[1].sides))
        saved, channels = freeze(channels.save()), Channels(settings, 0, 100, lambda record: None)
        channels.load(thaw(saved))
    assert sent == [(0, CLEAR), (2, NEAR), (5, HELD), (10, CLEAR)]


def test_a_silent_sample_is_not_reviewed():
    channels = Channels(settings_with(COLD), 0, 100, lambda record: None)
    channels.sample([0, 0])
    channels.live_section(0, 100, 100)
    channels.sample([0, 0])
    channels.all[1].review = None
    assert not any(channels.sample([0, value]) for value in range(-10, 50))
