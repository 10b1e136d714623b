"""A routine learnt from a file while the daemon runs, and then set off by a MicroPython node."""

import time

from hushmote.actions.history import record
from hushmote.analyses.routines.knowledge import Knowledge
from hushmote.daemon.session import session
from hushmote.store.store import Store
from tests.end_to_end.rig import until
from tests.gateway.analyses.routines.past import HOUR, past


def test_a_node_sets_off_an_expectation_and_an_alarm_on_mqtt(rig):
    def has_learnt():
        with Store.for_reading(rig.site.store_file) as store:
            return Knowledge.load(store).routines

    rig.declare(
        '[local]\ntime_zone = "UTC"\n[nodes.hall]\nperiod_s = 1\nchannels.light = { kind = "binary" }'
    )
    rig.start_broker()
    subscriber = rig.subscribe()
    rig.start_gateway()
    with session(rig.site) as call:
        for points in past(time.time() * 1000 - 15 * HOUR, "hall", "light"):
            call(record, points)
    until(has_learnt)
    rig.start_node("hall", {"light": [1, 1] + [0] * 200})

    until(lambda: len(subscriber.objects("expected/lift/here")) >= 2 and subscriber.objects("event/unusual"))
    assert sorted(each["state"] for each in subscriber.objects("expected/lift/here")) == ["off", "on"]
    (alarm,) = subscriber.objects("event/unusual")
    assert (alarm["node"], alarm["state"]) == ("hall", "off")
