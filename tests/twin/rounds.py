"""How much the tests try. TWIN_ROUNDS sets the number of seeds and makes the run a long one; TWIN_SEED is the first."""

import os

IS_LONG_RUN = "TWIN_ROUNDS" in os.environ


def seeds(rounds):
    first = int(os.environ.get("TWIN_SEED", "0"))
    return range(first, first + int(os.environ.get("TWIN_ROUNDS", rounds)))
