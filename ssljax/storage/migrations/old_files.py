"""The files whose checksum or description differs from today's."""

from ssljax.storage.hashes import digest
from ssljax.storage.states import NAMES, State


def _record_1(described: State) -> State:
    """Format 1 wrote the name and the settings as one unfitted estimator."""
    estimator = described["estimator"]
    record = described | {"estimator": NAMES[type(estimator)], "settings": vars(estimator)}
    return record | ({"best": _record_1(described["best"])} if "best" in described else {})


# For each such format: its checksum, and the way from its description to a record.
OLD_READERS = {1: (digest, _record_1)}
