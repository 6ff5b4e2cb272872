"""Where the third-party data and queries are: they are read in place, beside the checkout."""

from pathlib import Path

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


def third_party(name):
    path = DATA / name
    if not path.is_file():
        raise FileNotFoundError(f"the corpus tests need {path}")
    return path
