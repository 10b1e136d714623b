"""Finds a sensor's faults with an extreme learning machine (ELM).

A `trace` is summed up by the hour. The summaries give the sensor's `baseline`, where it departs from its
`neighbours`, and whether its scatter is `weather`. The few samples that stand out (`candidates`) are
described by `features`, and the `classifier` labels each. Nothing looks more than an hour past a sample.
"""

LAYOUT = 3  # of the features and scores
