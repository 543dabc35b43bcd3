"""`select`, on a table such as a classification writes."""

import mrcfile
import numpy as np
import pytest
from made_particles import COUNT, MadeParticles, star_text

from files import read_star

SCORES = {1: 0.9, 2: 0.5, 3: 0.49, 4: 0.1}
TRIANGLE = "0,0 2,0 1,1"
REMARKS = ["good", "good", "<b>no</b> detail", "ice", "empty"]


@pytest.fixture
def made(tmp_path):
    """Four classes in turn, and a fifth without particles. The stack is no MRC file, so must stay unread."""
    made = MadeParticles(tmp_path)
    made.rows["rlnClassNumber"] = [row % 4 + 1 for row in range(COUNT)]
    made.rows["frazilClassScore"] = [SCORES[number] for number in made.rows["rlnClassNumber"]]
    made.rows["rlnRandomSubset"] = [row // 4 % 2 + 1 for row in range(COUNT)]
    made.rows["frazilUid"] = [2**64 - 1 - row for row in range(COUNT)]
    made.write().stack.write_text("no images")
    return made


def write_classes(folder):
    mrcfile.write(folder / "classes.mrcs", np.random.default_rng(1).random((5, 16, 16), np.float32))
    classes = {
        "rlnClassNumber": range(1, 6),
        "rlnReferenceImage": [f"{i:06}@classes.mrcs" for i in range(1, 6)],
        "rlnEstimatedResolution": [8, 9, 20, 30, "inf"],
        "frazilClassRemark": [f'"{remark}"' for remark in REMARKS],
    }
    (folder / "classes.star").write_text(star_text({"classes": classes}))


def select(frazil, *flags):
    done = frazil("select", "--particles", "particles.star", *flags, "--out", "job")
    kept, dropped = (read_star(frazil.folder / f"job/{name}.star") for name in ("particles", "rejected"))
    return kept["particles"], dropped["particles"], done.stderr


def test_classes_keep_every_column_and_the_order(frazil, made):
    kept, dropped, _ = select(frazil, "--classes", "4,1")
    for label, values in made.rows.items():
        assert kept[label] == [str(value) for row, value in enumerate(values) if row % 4 in (0, 3)]
        assert dropped[label] == [str(value) for row, value in enumerate(values) if row % 4 in (1, 2)]
    assert set(dropped["frazilRejection"]) == {"class_not_chosen"}
    assert frazil.results("job") == {"particles": 20, "rejected": 20, "classes": "1,4", "classes_kept": 2}


def test_auto_shows_the_kept_and_the_dropped_with_the_reason(frazil, made):
    write_classes(made.folder)
    kept, dropped, _ = select(frazil, "--auto")
    assert kept["rlnClassNumber"] == ["1", "2"] * 10
    assert dropped["frazilRejection"][:2] == ["low_class_score:<b>no</b>_detail", "low_class_score:ice"]
    before, _, after = (made.folder / "job/report.html").read_text().partition("Dropped classes")
    assert (before.count("<img"), after.count("<img")) == (2, 2)
    assert "3: 10, 20.0 Å, 0.49, &lt;b&gt;no&lt;/b&gt; detail" in after


def test_3d_classes_are_shown_by_their_maps(frazil, made):
    for number in SCORES:
        mrcfile.write(made.folder / f"class_{number:02}.mrc", made.map)
    select(frazil, "--auto")
    before, _, after = (made.folder / "job/report.html").read_text().partition("Dropped classes")
    assert (before.count("<img"), after.count("<img")) == (2, 2)
    assert "4: 10, 0.10, low score" in after


def test_a_class_that_the_condition_empties_counts_as_dropped(frazil, made):
    select(frazil, "--auto", "--where", "rlnClassNumber != 2 and row > 4")
    assert frazil.results("job") == {"particles": 9, "rejected": 31, "classes": "1", "classes_kept": 1}
    report = (made.folder / "job/report.html").read_text()
    assert "90% kept" in report
    assert "dropped: condition not met" in report


def test_auto_falls_back_on_the_best_class(frazil, made):
    kept, _, messages = select(frazil, "--auto", "--threshold", 0.95)
    assert kept["rlnClassNumber"] == ["1"] * 10
    assert "only the best was kept: class 1" in messages


def test_broken_averages_do_not_stop_the_selection(frazil, made):
    write_classes(made.folder)
    (made.folder / "classes.mrcs").write_bytes(b"cut short")
    kept, _, messages = select(frazil, "--auto")
    assert len(kept["frazilUid"]) == 20
    assert "averages are not shown" in messages


def test_where_sees_the_optics_and_combines_with_classes(frazil, made):
    made.optics = {label: values * 2 for label, values in made.optics.items()}
    made.optics |= {"rlnOpticsGroup": [1, 2], "rlnOpticsGroupName": ["a", "b"], "rlnVoltage": [300, 200]}
    made.rows["rlnOpticsGroup"] = [1] * 20 + [2] * 20
    made.write()
    kept, dropped, _ = select(frazil, "--where", "voltage == 200 and rlnDefocusU > 15500", "--classes", "1,2")
    rows = [row for row in range(20, COUNT) if row % 4 < 2 and made.rows["rlnDefocusU"][row] > 15500]
    assert kept["rlnImageName"] == [made.rows["rlnImageName"][row] for row in rows]
    assert dropped["frazilRejection"][:3] == ["condition_not_met"] * 2 + ["class_not_chosen"]
    optics = read_star(made.folder / "job/particles.star")["optics"]
    assert (optics["rlnOpticsGroupName"], set(kept["rlnOpticsGroup"])) == (
        ["b"],
        set(optics["rlnOpticsGroup"]),
    )


def test_a_region_may_be_concave_and_combines_with_the_rest(frazil, made):
    made.rows["frazilLatent1"] = [row % 8 - 4 for row in range(COUNT)]
    made.rows["frazilLatent2"] = ["nan", *(row // 8 - 2 for row in range(1, COUNT))]
    made.write()
    letter_l = "-4.5,-2.5 .5,-2.5 .5,-1.5 -3.5,-1.5 -3.5,1.5 -4.5,1.5"
    kept, dropped, _ = select(frazil, "--region", letter_l)
    assert kept["frazilUid"] == [str(made.rows["frazilUid"][row]) for row in (1, 2, 3, 4, 8, 16, 24)]
    assert set(dropped["frazilRejection"]) == {"outside_region"}
    assert "The region" in (made.folder / "job/report.html").read_text()

    _, dropped, _ = select(
        frazil, "--region", letter_l, "--classes", "1,2", "--where", "row > 2", "--overwrite"
    )
    assert frazil.results("job")["particles"] == 4
    assert dropped["frazilRejection"][:3] == ["outside_region", "condition_not_met", "class_not_chosen"]


def test_a_region_may_be_drawn_on_any_columns(frazil, made):
    kept, _, _ = select(frazil, "--region", "2.5,0 3.5,0 3.5,1e3 2.5,1e3", "--axes", "classnumber,rlnVoltage")
    assert kept["rlnClassNumber"] == ["3"] * 10


def test_the_dropped_can_be_taken_up_again_from_another_folder(frazil, made):
    select(frazil, "--classes", 1)
    (made.folder / "other").mkdir()
    frazil(
        "select", "--particles", "../job.rejected", "--classes", 2, "--out", "job", cwd=made.folder / "other"
    )
    rows = read_star(made.folder / "other/job/particles.star")["particles"]
    assert rows["rlnImageName"][0] == f"000002@{made.stack}"
    assert "frazilRejection" not in rows


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "Give --classes, --where, --region or --auto"),
        (["--region", "0,0 1,1"], "has 2 corners"),
        (["--region", "0,0 " * 1001], "has 1001 corners"),
        (["--region", "0,0 1;1 2,0"], "'1;1' is not two numbers"),
        (["--region", "0,0 1,nan 2,0"], "'1,nan' is not two numbers"),
        (["--region", TRIANGLE], "has no column frazilLatent1"),
        (["--region", TRIANGLE, "--axes", "defocusu"], "does not name two columns"),
        (["--region", TRIANGLE, "--axes", "defocusu,rlnDefocsV"], "Did you mean rlnDefocusV"),
        (["--region", TRIANGLE, "--axes", "defocusu,rlnImageName"], "number"),
        (["--region", "0,0 1,1 2,2", "--axes", "defocusu,defocusv"], "none of its 40 particles"),
        (["--classes", 1, "--axes", "a,b"], "applies only to --region"),
        (["--classes", 9], "has no class 9: its highest is 4"),
        (["--classes", 1, "--threshold", 0.2], "applies only to --auto"),
        (["--where", "rlnDefocusU < 2"], "none of its 40 particles would be kept"),
        (["--where", "row < < 2"], "\n    row < < 2\n          ^\n"),
        (["--where", "defocus_u < 2"], "has no column defocus_u"),
    ],
)
def test_mistakes_are_named(frazil, made, flags, words):
    assert words in frazil.refuses("select", "--particles", made.star, *flags, "--out", "job")
    assert not list(made.folder.glob("job/*.star"))


def test_auto_needs_scores(frazil, made):
    del made.rows["frazilClassScore"]
    message = frazil.refuses("select", "--particles", made.write().star, "--auto", "--out", "job")
    assert "no column frazilClassScore" in message
