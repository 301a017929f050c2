"""Files, locks, processes, time and text. The one place that knows how operating systems differ."""
