"""A node takes new settings, or describes old ones to a restored gateway. Loaded when a receipt asks."""

from .download import Download, are_sound, asked_revision, next_piece
from .flash import SETTINGS
from .frame import SETTINGS_PIECE, SETTINGS_PROGRESS
from .settings import STATE, settings_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .reporter import Reporter


def exchange_settings(reporter: "Reporter", sections: dict[int, bytes], now_ms: int) -> None:
    """A download that a deep sleep interrupts starts again: it is only a few pieces long."""
    asked, backlog = sections.get(SETTINGS_PROGRESS), reporter.backlog
    states = [channel.kind == STATE for channel in reporter.settings.channels]
    if asked:
        for page in backlog.front() + [backlog.tail]:
            if page.revision() != asked_revision(asked):
                continue
            if are_sound(page.settings, states):
                reporter.notes[SETTINGS_PIECE] = next_piece(page.settings, asked, reporter.room)
            else:  # flash has damaged them, so nobody can read the page
                page.end = 0
                backlog.settle(0, 0)
    if SETTINGS_PIECE in sections:
        download = reporter.download = reporter.download or Download()
        settings = download.take(sections[SETTINGS_PIECE])
        if settings and are_sound(settings, states):
            _adopt(reporter, settings, now_ms)
        # Either way the next frame goes at once, since the gateway must know which heartbeat to expect.
        reporter.notes[SETTINGS_PROGRESS] = download.progress()


def _adopt(reporter: "Reporter", settings: bytes, now_ms: int) -> None:
    reporter.spill()
    reporter.flash.write(SETTINGS, settings_file(settings))
    reporter.backlog.tail.settings = settings
    earlier = reporter.channels
    reporter.configure(now_ms)
    reporter.channels.frames_today = earlier.frames_today
    for old, new in zip(earlier.states, reporter.channels.states):
        new.load(old.save())
    if earlier.limited:
        from .excursions import restore_timers, save_timers

        restore_timers(reporter.channels, reporter.flash)
        # Those of thresholds that have gone must not come back with them.
        save_timers(reporter.channels, reporter.flash, reporter.backlog.tail.boot)
