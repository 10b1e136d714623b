from hushmote.config.parsing import load_config
from hushmote.ingest.pipeline import Pipeline
from hushmote.site.folder import Site
from hushmote.site.keys import new_key
from hushmote.store.alerts import Alerts
from hushmote.store.store import Store
from hushmote_node.core.frame import MAX_FRAME_SIZE

START_MS, DAY_MS = 1_800_000_000_000, 86_400_000


def test_a_key_that_is_enrolled_is_watched_as_if_the_site_had_been_configured_with_it(tmp_path):
    (site := Site(tmp_path)).config_file.write_text("[nodes.attic]\nchannels.temperature = {}\n")
    config, outcomes = load_config(site.config_file), []
    keys = [new_key(config.nodes["attic"], MAX_FRAME_SIZE, [])]
    for add in (lambda it: it.enrol(keys, START_MS), lambda it: it.configure(config, keys, START_MS)):
        with Store.in_memory() as store:
            (pipeline := Pipeline(store, alerts=True)).configure(config, [], START_MS)
            pipeline.advance(START_MS)
            add(pipeline)
            pipeline.advance(START_MS + DAY_MS)
            outcomes.append((store.table(Alerts).open(), pipeline.state(START_MS + DAY_MS), pipeline.keys))
    assert outcomes[0] == outcomes[1]
    assert [each.kind for each in outcomes[0][0]] == ["offline"]
