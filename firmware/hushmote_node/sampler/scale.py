"""Converts between a sensor's 16-bit words and a channel's counts, through the driver's own conversion."""

from ..core.settings import MAX_COUNTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..sensors.word_sensor import WordSensor

_WORDS = 0x10000
_SURVEY_STEP = 512
_INTERPOLATIONS = 8  # enough for any straight line. A curve is then bisected


class Scale:
    def __init__(self, sensor: "WordSensor", quantity: str, decimals: int, valid: list[int]) -> None:
        """`valid` outlasts deep sleep. It holds the first and last words that the driver accepts."""
        self._sensor = sensor
        self._quantity = quantity
        self._factor: int = 10**decimals
        self._valid = valid

    def counts(self, word: int) -> int | None:
        """Rounded as Inputs does. None if the driver refuses the word."""
        try:
            return round(self._sensor.convert(self._quantity, word) * self._factor)
        except Exception:  # a site's driver may raise anything
            return None

    def window(self, low: int, high: int) -> tuple[int, int]:
        """The first of exactly the words whose counts are from `low` to `high`, and how many they are."""
        first, last = self.valid_words()
        if low > high:  # only a word that the driver refuses can wait
            return (last + 1) % _WORDS, _WORDS - (last + 1 - first)
        sign = 1 if self._rising(first, 1) <= self._rising(last, 1) else -1
        if sign < 0:
            low, high = -high, -low
        begin = self._sensor.word_range[0] if low < -MAX_COUNTS else self._first_above(low - 1, sign)
        end = self._sensor.word_range[1] + 1 if high > MAX_COUNTS else self._first_above(high, sign)
        if end - begin == _WORDS:  # one must be left out, and a saturated sensor gives the very last
            return (end - 1) % _WORDS, _WORDS - 1
        return begin % _WORDS, end - begin

    def _rising(self, word: int, sign: int) -> int:
        return sign * round(self._sensor.convert(self._quantity, word) * self._factor)

    def _first_above(self, edge: int, sign: int) -> int:
        below, above = self._valid
        at_below, at_above = self._rising(below, sign), self._rising(above, sign)
        if at_below > edge:
            return below
        if at_above <= edge:
            return above + 1
        steps = 0
        while above - below > 1:
            word, steps = (below + above) // 2, steps + 1
            if steps <= _INTERPOLATIONS:
                word = below + (2 * (edge - at_below) + 1) * (above - below) // (2 * (at_above - at_below))
                word = max(word, below + 1)
            counts = self._rising(word, sign)
            if counts > edge:
                above, at_above = word, counts
            else:
                below, at_below = word, counts
        return above

    def valid_words(self) -> list[int]:
        """The first and the last. Raises ValueError unless the reading only rises or only falls between."""
        if self._valid:
            return self._valid
        lowest, highest = self._sensor.word_range
        words = [word for word in range(lowest, highest, _SURVEY_STEP) if self.counts(word) is not None]
        readings = [self._sensor.convert(self._quantity, word) for word in words]
        is_one_run = words and words[-1] - words[0] == _SURVEY_STEP * (len(words) - 1)
        if not (is_one_run and sorted(readings) in (readings, list(reversed(readings)))):
            raise ValueError("%s must only rise or only fall with its word" % self._quantity)
        self._valid.append(self._last_valid(words[0], max(words[0] - _SURVEY_STEP, lowest - 1)))
        self._valid.append(self._last_valid(words[-1], words[-1] + _SURVEY_STEP))
        return self._valid

    def _last_valid(self, valid: int, invalid: int) -> int:
        while abs(valid - invalid) > 1:
            middle = (valid + invalid) // 2
            valid, invalid = (valid, middle) if self.counts(middle) is None else (middle, invalid)
        return valid
