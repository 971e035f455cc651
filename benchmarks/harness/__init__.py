"""What a subject needs in order to measure and to state its goals."""

from benchmarks.harness.measure import best_times, fresh_process_times, peak_memory
from benchmarks.harness.rows import MB, Better, Row, Under, Unit, Within

__all__ = [
    "MB",
    "Better",
    "Row",
    "Under",
    "Unit",
    "Within",
    "best_times",
    "fresh_process_times",
    "peak_memory",
]
