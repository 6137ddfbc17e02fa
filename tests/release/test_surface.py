"""No released name vanishes."""

import surface


def test_every_saved_name_is_still_there():
    missing = surface.saved()
    assert {where.split()[0] for where, _ in missing} >= {"c", "python", "command", "routes", "json"}
    # On a busy machine a reading can come too late, and an object is then null. A lost field stays lost.
    for _ in range(3):
        missing = missing and missing - surface.present()
    assert sorted(missing) == []
