"""`frazil adopt`, of projects that RELION made, and of made ones in the forms of other versions."""

import hashlib
import json
import os
import shutil

import mrcfile
import numpy as np
import pytest
from made_particles import COUNT, MadeParticles, column, star_text
from relion_project import RelionProject
from test_cryosparc import every_row, save

from files import read_map, read_star

pytestmark = pytest.mark.filterwarnings("ignore:Stored array in format")


def fingerprints(folder):
    """Of everything below a folder, links included."""
    found = {}
    for path in folder.rglob("*"):
        content = path.read_bytes() if path.is_file() and not path.is_symlink() else b""
        target = os.readlink(path) if path.is_symlink() else None
        found[path] = (hashlib.sha256(content).hexdigest(), target, path.lstat().st_mtime_ns)
    return found


def copied_images(folder):
    return [file for file in folder.rglob("*.mrc*") if not file.is_symlink()]


def listed(frazil, project):
    return {job["title"]: job for job in json.loads(frazil("jobs", "--json", cwd=project).stdout)}


def rows(job, name="particles"):
    return read_star(job / f"{name}.star")["particles" if name == "picks" else name]


def without_own_columns(table):
    return {label: values for label, values in table.items() if label.startswith("rln")}


@pytest.fixture(scope="module")
def made_by_relion(module_frazil, relion):
    """From micrographs and picks to a mask, with one job that never ran."""
    folder = module_frazil.folder / "RELION's project"
    project = RelionProject(relion, folder)
    scene = ["--count", 2, "--width", 512, "--height", 512, "--pixel-size", 4, "--symmetry", "C2"]
    module_frazil("simulate", "--kind", "micrographs", *scene, "--out", "sim", cwd=folder)
    fits = read_star(folder / "sim/true_micrographs.star")
    (folder / "fits.star").write_text(star_text({k: without_own_columns(v) for k, v in fits.items()}) + "\n")
    truth = read_star(folder / "sim/truth.star")["particles"]
    for name in set(truth["rlnMicrographName"]):
        on_it = np.array(truth["rlnMicrographName"]) == name
        picks = {axis: column(truth, axis)[on_it].round() for axis in ("rlnCoordinateX", "rlnCoordinateY")}
        (folder / name.replace(".mrc", "_pick.star")).write_text(star_text({"": picks}) + "\n")
    module_frazil("edit-map", "--map", "sim/truth.mrc", "--pixel-size", 12, "--out", "small", cwd=folder)

    fitted = project.bring("fits.star", "Micrographs STAR file (.star)")
    picked = project.bring("sim/micrographs/*_pick.star", "Particle coordinates (*.box, *_pick.star)")
    start = project.bring("small/map.mrc", "3D reference (.mrc)")
    cut = project.run(
        "Extract",
        "binned",
        star_mics=fitted + "fits.star",
        coords_suffix=picked + "coords_suffix_pick.star",
        extract_size=72,
        do_rescale="Yes",
        rescale=24,
    )
    common = {"fn_img": cut + "particles.star", "nr_iter": 1, "particle_diameter": 180}
    project.run("Class2D", nr_classes=3, psi_sampling=15, offset_range=2, **common)
    coarse = {"sampling": "30 degrees", "offset_range": 2, "ini_high": 40, "sym_name": "C2"}
    classified = project.run("Class3D", "two", fn_ref=start + "map.mrc", nr_classes=2, **coarse, **common)
    project.run("MaskCreate", fn_in=classified + "run_it001_class001.mrc", inimask_threshold=0.01)
    project.schedule("Class2D", **common)
    return folder


def test_a_project_made_by_relion_is_adopted_and_refined_further(frazil, made_by_relion):
    before = fingerprints(made_by_relion)
    said = frazil("adopt", made_by_relion / "default_pipeline.star", "--out", "new").stdout
    assert "Class2D/job008: it is only scheduled" in said
    project = frazil.folder / "new"
    jobs = listed(frazil, project)
    assert [job["state"] for job in jobs.values()] == ["done"] * 7
    assert jobs["Extract/job004 binned"]["parents"] == ["J1", "J2"]
    assert jobs["Class3D/job006 two"]["parents"] == ["J3", "J4"]
    assert copied_images(project) == []
    assert frazil.record("new/J6")["parameters"]["symmetry"] == "C2"
    theirs = read_star(made_by_relion / "Class3D/job006/run_it001_data.star")["particles"]
    assert column(rows(project / "J6"), "rlnAnglePsi") == pytest.approx(column(theirs, "rlnAnglePsi"))
    assert set(rows(project / "J6")["frazilUid"]) == set(rows(project / "J4")["frazilUid"])

    frazil("refine", "--particles", "J6", "--map", "J6", "--symmetry", "C2", "--diameter", 180, cwd=project)
    assert frazil.results("new/J8")["particles"] == len(theirs["rlnImageName"])
    frazil("compare-maps", "--map", "J8", "--reference", "J3", cwd=project)
    assert frazil.results("new/J9")["correlation"] > 0.8

    frazil("export", "--from", "J8", "--format", "emdb", cwd=project)
    methods = (project / "J10/emdb/methods.md").read_text()
    assert "| J6 | Class3D | RELION | --K 2 " in methods
    assert f"| Initial particle images (no.) | {len(theirs['rlnImageName'])} |" in methods
    assert "10.1016/j.jsb.2012.09.006" in methods
    frazil("clean", "J6", "--downstream", cwd=project)
    frazil("delete", "J1", "J3", "--downstream", cwd=project)
    assert fingerprints(made_by_relion) == before


def test_work_goes_on_from_relions_earlier_jobs(frazil, made_by_relion):
    frazil("init", "new")
    project = frazil.folder / "new"
    frazil("adopt", made_by_relion, cwd=project)
    frazil("extract", "--micrographs", "J1", "--picks", "J2", "--box", 72, "--resize", 24, cwd=project)
    assert sorted(column(rows(project / "J8"), "rlnCoordinateX")) == pytest.approx(
        sorted(column(rows(project / "J4"), "rlnCoordinateX"))
    )
    classes = rows(project / "J5")["rlnClassNumber"]
    frazil("select", "--particles", "J5", "--classes", classes[0], cwd=project)
    assert frazil.results("new/J9")["particles"] == classes.count(classes[0])
    assert "Kept classes" in (project / "J9/report.html").read_text()
    frazil("pick", "--micrographs", "J1", "--templates", "J5", "--diameter", 140, cwd=project)
    assert frazil.results("new/J10")["picks"] > 50
    chosen = {"rlnReferenceImage": ["2@J5/classes.mrcs"]}
    (project / "class_averages.star").write_text(star_text({"": chosen}))
    frazil("external", "--classes", "class_averages.star", cwd=project)
    frazil("pick", "--micrographs", "J1", "--templates", "J11", "--diameter", 140, cwd=project)
    assert [frazil.results(f"new/{job}")["templates"] for job in ("J10", "J12")] == [3, 1]


class Pipeline:
    """A project in the form of RELION 4 and 5, with made files."""

    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.made = folder, MadeParticles(folder).write()
        self.processes, self.nodes, self.edges = [], [], []

    def add(self, name, label, files, status="Succeeded", takes=()):
        """`files` maps each name to its text or its pixels, or to None if it is missing."""
        (self.folder / name).mkdir(parents=True)
        for file, content in files.items():
            if isinstance(content, str):
                (self.folder / name / file).write_text(content)
            elif content is not None:
                mrcfile.write(self.folder / name / file, content.astype(np.float32), voxel_size=3)
        self.processes.append((name + "/", "None", label, status))
        self.nodes += [(f"{name}/{file}", "Any.star.relion") for file in files]
        self.edges += [(node, name + "/") for node in takes]

        def block(labels, entries):
            return {
                "rlnPipeLine" + label: [row[i] for row in entries] for i, label in enumerate(labels.split())
            }

        blocks = {
            "pipeline_processes": block(
                "ProcessName ProcessAlias ProcessTypeLabel ProcessStatusLabel", self.processes
            ),
            "pipeline_nodes": block("NodeName NodeTypeLabel", self.nodes),
            "pipeline_input_edges": block("EdgeFromNode EdgeProcess", self.edges),
        }
        (self.folder / "default_pipeline.star").write_text(star_text(blocks))

    def refine(self, name, **options):
        noise = np.random.default_rng(1).standard_normal((2, *self.made.map.shape))
        files = {"run_it009_data.star": "not the last", "run_ct9_data.star": self.made.text()}
        files["run_ct9_model.star"] = "data_model_general\n_rlnCurrentResolution 12.5\n"
        files["run_ct9_sampling.star"] = "data_sampling_general\n_rlnSymmetryGroup D2\n"
        files["run_ct9_class001.mrc"] = self.made.map
        for half in (1, 2):
            files[f"run_ct9_half{half}_class001_unfil.mrc"] = self.made.map + 0.05 * noise[half - 1]
        self.add(name, "relion.refine3d", files, **options)


@pytest.fixture
def pipeline(tmp_path):
    made = Pipeline(tmp_path / "relion")
    made.add("Extract/job001", "relion.extract", {"particles.star": made.made.text()})
    return made


def test_a_bad_job_costs_only_itself(frazil, pipeline):
    first = ["Extract/job001/particles.star"]
    pipeline.add("Select/job002", "relion.select.removeduplicates", {"particles.star": None}, takes=first)
    pipeline.add(
        "Class2D/job003", "relion.class2d.em", {"run_it002_data.star": pipeline.made.text()}, "Failed"
    )
    pipeline.add("Select/job004", "relion.select", {"particles.star": pipeline.made.text() + "1 2\n"})
    pipeline.add("Select/job005", "relion.select", {"particles.star": ""})
    shutil.rmtree(pipeline.folder / "Select/job005")
    pipeline.refine("Refine3D/job006", takes=["Select/job002/particles.star"])
    (pipeline.folder / "Refine3D/job006/run_ct9_half2_class001_unfil.mrc").write_bytes(b"cut short")

    done = frazil("adopt", "relion", "--out", "new")
    for reason in ("job002/particles.star is missing", "it failed", "job004/particles.star: line", "is gone"):
        assert reason in done.stdout
    assert "Left out its half-b" in done.stderr
    jobs = listed(frazil, frazil.folder / "new")
    assert {title: (job["id"], job["parents"]) for title, job in jobs.items()} == {
        "Extract/job001": ("J1", []),
        "Refine3D/job006": ("J2", ["J1"]),
    }
    assert frazil.results("new/J2")["resolution"] == 12.5
    assert "1 adopted, 2 known" in frazil("adopt", "relion", "--out", "new", "--unfinished").stdout


def test_adopting_again_adds_only_what_is_new(frazil, pipeline):
    frazil("adopt", "relion", "--out", "new")
    (frazil.folder / "new").rename(frazil.folder / "moved")
    before = fingerprints(frazil.folder / "moved/J1")
    parts = {f"particles_split{i}.star": pipeline.made.text() for i in (1, 2)}
    pipeline.add("Select/job002", "relion.select.split", parts, takes=["Extract/job001/particles.star"])
    assert "2 adopted, 1 known" in frazil("adopt", "../relion", cwd=frazil.folder / "moved").stdout
    assert fingerprints(frazil.folder / "moved/J1") == before
    assert listed(frazil, frazil.folder / "moved")["Select/job002, particles_split2"]["parents"] == ["J1"]

    pipeline.made.rows["rlnDefocusU"][0] = 20000
    (pipeline.folder / "Select/job002/particles_split1.star").write_text(pipeline.made.text())
    assert "1 adopted, 2 known" in frazil("adopt", "relion", "--out", "moved").stdout


@pytest.fixture
def sharpened(pipeline):
    """Its fourth job is a PostProcess. Returns the half maps."""
    pipeline.refine("Refine3D/job002", takes=["Extract/job001/particles.star"])
    halves = [f"Refine3D/job002/run_ct9_half{half}_class001_unfil.mrc" for half in (1, 2)]
    pipeline.add("MaskCreate/job003", "relion.maskcreate", {"mask.mrc": np.clip(8 * pipeline.made.map, 0, 1)})
    general = {
        "FinalResolution": 11.25,
        "BfactorUsedForSharpening": -35,
        "MaskName": "MaskCreate/job003/mask.mrc",
    }
    general |= {"UnfilteredMapHalf1": halves[0], "UnfilteredMapHalf2": halves[1]}
    curve = {"rlnResolution": [0, 0.05, 0.1], "rlnFourierShellCorrelationCorrected": [1, 0.9, 0.1]}
    table = (
        "data_general\n" + "".join(f"_rln{k} {v}\n" for k, v in general.items()) + star_text({"fsc": curve})
    )
    files = {"postprocess.mrc": 2 * pipeline.made.map, "postprocess.star": table}
    pipeline.add("PostProcess/job004", "relion.postprocess", files, takes=[general["MaskName"], halves[0]])
    return [pipeline.folder / half for half in halves]


def test_relions_own_sharpening_is_deposited(frazil, pipeline, sharpened):
    frazil("adopt", "relion", "--out", "new")
    frazil("export", "--map", "J4", cwd=frazil.folder / "new")

    emdb = frazil.folder / "new/J5/emdb"
    assert read_map(emdb / "primary_map.mrc").values == pytest.approx(2 * pipeline.made.map)
    assert read_map(emdb / "half_map_2.mrc").values == pytest.approx(read_map(sharpened[1]).values)
    methods = (emdb / "methods.md").read_text()
    for row in (
        "resolution (Å) | 11.25",
        "(Å²) | -35.0",
        "imposed | D2",
        f"Final particle images (no.) | {COUNT}",
    ):
        assert row in methods


def test_a_map_that_relion_has_since_calibrated_is_adopted_again_with_its_halves(frazil, pipeline, sharpened):
    frazil("adopt", "relion", "--out", "new")
    project = frazil.folder / "new"
    with mrcfile.mmap(pipeline.folder / "PostProcess/job004/postprocess.mrc", "r+") as file:
        file.voxel_size = 2.9
    assert "has changed since it was adopted" in frazil.refuses("export", "--from", "J4", cwd=project)
    assert "1 adopted, 3 known" in frazil("adopt", "../relion", cwd=project).stdout
    job = max(listed(frazil, project).values(), key=lambda one: int(one["id"][1:]))["id"]
    frazil("postprocess", "--half-a", job, "--half-b", job, "--mask", job, "--out", "post", cwd=project)
    assert read_map(project / "post/sharpened.mrc").pixel_size == pytest.approx(2.9)
    assert read_map(sharpened[0]).pixel_size == 3


def test_a_file_that_is_mended_is_adopted_then(frazil, sharpened):
    whole = sharpened[1].read_bytes()
    sharpened[1].unlink()
    assert f"{sharpened[1].name} is missing" in frazil("adopt", "relion", "--out", "new").stderr
    sharpened[1].write_bytes(whole[:2000])
    frazil("adopt", "relion", "--out", "new")
    assert "0 adopted, 4 known" in frazil("adopt", "relion", "--out", "new").stdout
    sharpened[1].write_bytes(whole)
    assert "2 adopted, 2 known" in frazil("adopt", "relion", "--out", "new").stdout


def test_picks_in_plain_star_files_are_adopted_and_so_are_later_ones(frazil, pipeline):
    files = {"coords_suffix.star": "micrographs.star\n", "job.star": "data_job\n_rlnJobType 0\n"}
    pipeline.add("ManualPick/job002", "relion.manualpick", files)
    for count, name in enumerate("ab", start=1):
        picks = {"rlnCoordinateX": [10, 20], "rlnCoordinateY": [30, 40]}
        (pipeline.folder / f"ManualPick/job002/{name}.star").write_text(star_text({"": picks}))
        frazil("adopt", "relion", "--out", "new")
        assert frazil.results(f"new/J{count + 1}")["picks"] == 2 * count


@pytest.mark.parametrize("is_followed", [False, True])
def test_movies_take_the_gain_that_relion_corrected_them_with(frazil, pipeline, is_followed):
    movies = [
        "--kind",
        "movies",
        "--count",
        1,
        "--width",
        256,
        "--height",
        256,
        "--frames",
        4,
        "--pixel-size",
        3,
    ]
    frazil("simulate", *movies, "--out", "sim", cwd=pipeline.folder)
    table = read_star(pipeline.folder / "sim/movies.star")
    gain = table["optics"].pop("rlnMicrographGainName")[0]
    pipeline.add("Import/job002", "relion.import.movies", {"movies.star": star_text(table)})
    note = f' ++++ with the following command(s):\nrelion_run_motioncorr --gainref "{gain}" --j 2\n ++++\n'
    pipeline.add(
        "MotionCorr/job003",
        "relion.motioncorr.own",
        {"note.txt": note},
        "Aborted",
        ["Import/job002/movies.star"],
    )
    if is_followed:
        (pipeline.folder / "MotionCorr/job003/RELION_JOB_EXIT_SUCCESS").touch()
        failed = {"note.txt": note.replace(gain, "mistyped.mrc")}
        pipeline.add(
            "MotionCorr/job004", "relion.motioncorr.own", failed, "Failed", ["Import/job002/movies.star"]
        )
    frazil("adopt", "relion", "--out", "new")
    assert read_star(frazil.folder / "new/J2/movies.star")["optics"]["rlnMicrographGainName"] == [
        "J2/gain.mrc"
    ]
    frazil("motion", "--movies", "J2", "--whole-frame", cwd=frazil.folder / "new")


def test_what_cannot_be_adopted_is_refused_and_leaves_nothing(frazil, pipeline):
    before = fingerprints(frazil.folder)
    assert "changes nothing" in frazil.refuses("adopt", "relion", "--out", "relion/frazil")
    assert "--out" in frazil.refuses("adopt", "relion")
    assert "neither" in frazil.refuses("adopt", "relion/Extract", "--out", "new")
    assert "lists no jobs" in frazil.refuses("adopt", "relion/particles.star", "--out", "new")
    assert "nowhere" in frazil.refuses("adopt", "nowhere", "--out", "new")
    assert "Extract/job001: particles" in frazil("adopt", "relion", "--dry-run").stdout
    assert fingerprints(frazil.folder) == before


def test_a_real_pipeline_without_its_files_names_every_job(frazil, data):
    done = frazil("adopt", data / "formats/real/default_pipeline.star", "--out", "new", status=2)
    assert done.stdout.count("its folder is gone") == 31
    assert "Refine3D/job029 shiny" in done.stdout


def write_group(file, **metafiles):
    results = "".join(f"  {name}:\n    metafile: '>{cs}'\n" for name, cs in metafiles.items())
    file.write_text("results:\n" + results)


@pytest.fixture
def cryosparc(tmp_path):
    """An extraction, a 2D classification, a selection, ab initio, a refinement and a job that was killed."""
    root = tmp_path / "CS-my project"

    def job(number, kind, parent=None, status="completed"):
        folder = root / f"J{number}"
        folder.mkdir(parents=True)
        record = {
            "job_type": kind,
            "title": "New Job",
            "status": status,
            "parents": [parent] if parent else [],
        }
        record |= {
            "version": "v4.5.3",
            "params_spec": {"refine_symmetry": {"value": "C2"}},
            "x": float("nan"),
        }
        (folder / "job.json").write_text(json.dumps(record))
        return folder

    folder = job(2, "extract_micrographs_multi")
    made = MadeParticles(folder).write()
    uid = {"uid": np.arange(COUNT, dtype="<u8") + np.uint64(2**63)}
    base = uid | {
        "blob/path": every_row("J2/Extract/stack.mrcs", "S30"),
        "blob/idx": np.arange(COUNT, dtype="<u4"),
    }
    base |= {"blob/shape": every_row((32, 32), "<u4"), "blob/psize_A": every_row(3)}
    for name, value in {"accel_kv": 300, "cs_mm": 2.7, "amp_contrast": 0.1, "df1_A": 15000}.items():
        base["ctf/" + name] = every_row(value)
    save(folder / "extracted_particles.cs", base)

    def posed(angle):
        return uid | {
            "alignments3D/pose": every_row((0, 0.5, angle)),
            "alignments3D/class": every_row(0, "<u4"),
        }

    folder = job(10, "class_2D_new", "J2")
    for iteration, classes in (("009", 1), ("020", 3)):
        found = {
            "alignments2D/pose": every_row(0),
            "alignments2D/class": np.arange(COUNT, dtype="<u4") % classes,
        }
        save(folder / f"J10_{iteration}_particles.cs", uid | found)
    mrcfile.write(folder / "J10_020_class_averages.mrc", made.images[:3], voxel_size=3)
    averages = {name: values[:3] for name, values in base.items() if not name.startswith("ctf")}
    averages["blob/path"] = np.array(["J10/J10_020_class_averages.mrc"] * 3, "S40")
    save(folder / "J10_020_class_averages.cs", averages)
    save(folder / "J10_passthrough_particles.cs", base | posed(0))

    folder = job(11, "select_2D", "J10")
    for name, part in (("selected", slice(30)), ("excluded", slice(30, None))):
        save(folder / f"particles_{name}.cs", {field: values[part] for field, values in base.items()})
    save(folder / "templates_selected.cs", {name: values[1:] for name, values in averages.items()})

    folder = job(12, "homo_abinit", "J11")
    second = (np.arange(COUNT) % 4 > 0).astype("<f4")
    classes = uid.copy()
    for index, share in enumerate((1 - second, second)):
        classes[f"alignments_class_{index}/pose"] = every_row((0, 1, 0))
        classes[f"alignments_class_{index}/class_posterior"] = share
        save(folder / f"J12_class_0{index}_final_particles.cs", base)
        for iteration, scale in (("00100", 0), ("final", index + 1)):
            mrcfile.write(
                folder / f"J12_class_0{index}_{iteration}_volume.mrc", scale * made.map, voxel_size=3
            )
    save(folder / "J12_final_particles.cs", classes)
    save(folder / "J12_passthrough_particles_all_classes.cs", base)
    save(folder / "J12_passthrough_particles_class_0.cs", base)

    folder = job(13, "homo_refine_new", "J12")
    save(folder / "J13_004_particles.cs", posed(0))
    save(folder / "J13_005_particles.cs", posed(1))
    save(folder / "J13_passthrough_particles.cs", base)
    passed = "J13_passthrough_particles.cs"
    write_group(folder / "J13_particles.csg", alignments3D="J13_005_particles.cs", blob=passed, ctf=passed)
    volume = {"uid": uid["uid"][:1]}
    for scale, result in enumerate(("map", "map_half_A", "map_half_B", "map_sharp"), start=1):
        mrcfile.write(folder / f"any_{scale}.mrc", scale * made.map, voxel_size=3)
        volume[result + "/path"] = np.array([f"J13/any_{scale}.mrc"], "S30")
    save(folder / "J13_005_volume.cs", volume)
    write_group(folder / "J13_volume.csg", **{name[:-5]: "J13_005_volume.cs" for name in list(volume)[1:]})

    save(job(14, "homo_refine_new", "J13", "killed") / "J14_000_particles.cs", base)
    return root


def test_a_cryosparc_project_is_adopted(frazil, cryosparc):
    before = fingerprints(cryosparc)
    assert "J14: its status is killed" in frazil("adopt", cryosparc, "--out", "new").stdout
    project = frazil.folder / "new"
    assert {title: (job["id"], job["parents"]) for title, job in listed(frazil, project).items()} == {
        "J2": ("J1", []),
        "J10": ("J2", ["J1"]),
        "J11": ("J3", ["J2"]),
        "J11, particles_excluded": ("J4", ["J2"]),
        "J12": ("J5", ["J3"]),
        "J13": ("J6", ["J5"]),
    }
    assert copied_images(project) == []
    assert rows(project / "J2")["rlnClassNumber"][:4] == ["1", "2", "3", "1"]
    assert rows(project / "J2", "classes")["frazilParticleCount"] == ["14", "13", "13"]
    assert rows(project / "J3", "classes")["rlnClassNumber"] == ["2", "3"]
    assert (project / "J5/map.mrc").resolve().name == "J12_class_01_final_volume.mrc"
    assert (project / "J6/half_b.mrc").resolve().name == "any_3.mrc"
    assert rows(project / "J6")["frazilUid"][1] == str(2**63 + 1)
    assert column(rows(project / "J6"), "rlnAngleRot")[0] != 0
    record = frazil.record("new/J6")["parameters"]
    assert (record["program"], record["symmetry"]) == ("CryoSPARC v4.5.3", "C2")

    frazil("reconstruct", "--particles", "J6", cwd=project)
    frazil("select", "--particles", "J5", "--classes", 2, cwd=project)
    assert frazil.results("new/J8")["particles"] == 30
    # Its stacks lie in CryoSPARC's J2, which is not this project's.
    frazil("delete", "J2", "--downstream", cwd=project)
    assert list(listed(frazil, project)) == ["J2"]
    assert fingerprints(cryosparc) == before


def test_one_cryosparc_job_is_adopted_without_its_record(frazil, cryosparc):
    (cryosparc / "J13/job.json").unlink()
    frazil("adopt", cryosparc / "J13", "--out", "new")
    assert {output["name"] for output in frazil.record("new/J1")["outputs"]} == {
        *("particles", "map", "sharpened", "half_a", "half_b")
    }
    frazil("reconstruct", "--particles", "J1", cwd=frazil.folder / "new")


def test_downloads_of_two_jobs_in_one_folder_stay_apart(frazil, cryosparc):
    downloads = cryosparc / "downloads"
    downloads.mkdir()
    shutil.copy(cryosparc / "J2/extracted_particles.cs", downloads / "J2_009_particles.cs")
    shutil.copy(cryosparc / "J11/particles_selected.cs", downloads / "J42_005_particles.cs")
    shutil.copy(cryosparc / "J13/any_1.mrc", downloads / "J42_005_volume_map.mrc")
    frazil("adopt", downloads, "--out", "new")
    assert list(listed(frazil, frazil.folder / "new")) == ["downloads, J2", "downloads, J42"]
    assert [frazil.results(f"new/J{i}")["particles"] for i in (1, 2)] == [COUNT, 30]
    assert [(frazil.folder / f"new/J{i}/map.mrc").exists() for i in (1, 2)] == [False, True]


@pytest.mark.parametrize("symmetry", ["D2", "D7"])
def test_cryosparcs_setting_of_odd_dihedral_groups_is_warned_of(frazil, cryosparc, symmetry):
    record = cryosparc / "J13/job.json"
    record.write_text(record.read_text().replace("C2", symmetry))
    said = frazil("adopt", cryosparc / "J13", "--out", "new").stderr
    assert (f"align-map --symmetry {symmetry}" in said) == (symmetry == "D7")
