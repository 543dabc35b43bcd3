import pytest

from scoring import Reference, share_of_poses_within


@pytest.mark.unsanitized
def test_the_demo_recovers_the_specimen_and_can_be_typed_twice(frazil):
    output = frazil("demo", "--out", "demo").stdout
    assert "demo/refine/report.html" in output
    simulated, refined = frazil.folder / "demo/simulate", frazil.folder / "demo/refine"
    assert Reference(simulated / "truth.mrc").resolution(refined / "map.mrc") < 7
    assert share_of_poses_within(10, refined / "particles.star", simulated / "truth.star", "D2") > 0.9

    written = (refined / "map.mrc").stat().st_mtime_ns
    assert "already finished" in frazil("demo", "--out", "demo").stderr
    assert (refined / "map.mrc").stat().st_mtime_ns == written
