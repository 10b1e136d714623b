"""The next hour of each channel, from 6-minute bins. docs/internals/models.md describes the method."""

LAYOUT = 2

BIN_MS = 360_000
HOUR = 10  # in bins, as are all spans here
DAY = 24 * HOUR
DAYS = 14  # how far back a forecast looks
REACH = (DAYS + 1) * DAY  # with the hours before the first of those days
