from hushmote.store.database import Checkpoints
from hushmote.store.store import Store


def test_the_log_starts_again_after_a_checkpoint_and_nothing_is_lost(tmp_path):
    path, sizes = tmp_path / "store.sqlite", []
    with Store.for_writing(path) as store:
        checkpoints = store.table(Checkpoints)
        for number in range(5000):
            store.last_run.refused[f"row {number}"].set(number)
            store.commit()
            if checkpoints.is_due():
                checkpoints.copy_most_pages(path)
                store.last_run.refused["meanwhile"].set(number)
                store.commit()
                checkpoints.finish()
                sizes.append(path.with_name("store.sqlite-wal").stat().st_size)
        with Store.for_reading(path) as reader:
            assert [reader.last_run.refused[f"row {number}"].get() for number in range(5000)] == list(
                range(5000)
            )
    assert len(sizes) == 5
    assert sizes[-1] < 1.5 * sizes[0]
