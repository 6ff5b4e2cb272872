"""The seeds of the property tests. TWIN_ROUNDS sets how many there are, and TWIN_SEED the first."""

import os


def seeds(rounds):
    first = int(os.environ.get("TWIN_SEED", "0"))
    return range(first, first + int(os.environ.get("TWIN_ROUNDS", rounds)))
