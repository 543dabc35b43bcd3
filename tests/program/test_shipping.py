"""What the program is made of, and what is shipped with it."""

import re
import subprocess
import sys
import tarfile

import pytest
from conftest import REPOSITORY, Frazil
from emulated_gpus import Card

NVIDIA = re.compile(r"lib(cu|nv|npp)")


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_program_loads_no_nvidia_library(program):
    libraries = [line.split()[0] for line in output_of("ldd", program).splitlines()]
    assert "libc.so.6" in libraries
    assert not list(filter(NVIDIA.match, libraries))


def test_the_program_holds_no_ptx_and_nothing_of_the_test_only_driver(program):
    content = program.read_bytes()
    assert b".text.frazil_" in content  # a cubin's sections
    for text in (b".visible .entry", b"nv_fatbin", b"FRAZIL_EMULATOR", b"tests/emulator"):
        assert text not in content


def test_only_the_program_is_installed(build, tmp_path):
    output_of("cmake", "--install", build, "--prefix", tmp_path)
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [tmp_path / "bin/frazil"]


@pytest.fixture(scope="module")
def unpacked(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    places = (f"-DBUILD={build}", f"-DTOOLCHAIN={REPOSITORY / '.toolchain/env'}", f"-DOUT={folder}")
    subprocess.run(["cmake", *places, "-P", REPOSITORY / "cmake/package.cmake"], check=True, umask=0o077)
    (tarball,) = folder.glob("*.tar.gz")
    assert re.fullmatch(r"frazil-[\d.]+-linux-x86_64\.tar\.gz", tarball.name)
    assert tarball.stat().st_size < 60e6
    output_of("tar", "-xf", tarball, "-C", folder)
    return (folder / tarball.name.removesuffix(".tar.gz")).rename(folder / "moved here")


@pytest.mark.unsanitized
def test_the_package_needs_only_an_old_c_library(unpacked, tmp_path):
    program = unpacked / "bin/frazil"
    libraries = re.findall(r"(\S+) => (.*)", output_of("ldd", program))
    outside = {name.split(".")[0] for name, place in libraries if not place.startswith(str(unpacked))}
    assert outside <= {"libc", "libm", "libdl", "librt", "libpthread"}
    symbols = output_of(
        REPOSITORY / ".toolchain/env/bin/x86_64-conda-linux-gnu-objdump",
        "-T",
        program,
        *(unpacked / "lib/frazil").iterdir(),
    )
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", symbols))) <= 17
    assert "libtiff" in (unpacked / "share/doc/frazil/NOTICES").read_text(encoding="utf-8")
    with Frazil("/usr/bin/env", tmp_path) as bare:
        bare("-i", program, "simulate", "--count", 20, "--box", 32, "--pixel-size", 8, "--out", "sim")
        assert bare.results("sim")["particles"] == 20


@pytest.mark.unsanitized
def test_anyone_can_use_the_package_whatever_its_makers_umask(unpacked):
    with tarfile.open(next(unpacked.parent.glob("*.tar.gz"))) as tarball:
        assert {member.mode for member in tarball} == {0o755, 0o644}


@pytest.mark.full
@pytest.mark.unsanitized
def test_the_package_runs_the_demo_with_an_empty_environment(unpacked, tmp_path):
    with Frazil("/usr/bin/env", tmp_path) as bare:
        bare("-i", unpacked / "bin/frazil", "demo", "--out", "demo")
        assert bare.results("demo/auto")["resolution"] < 10


@pytest.mark.full
@pytest.mark.unsanitized
def test_the_conda_package_runs_the_demo(unpacked):
    command = ["bash", REPOSITORY / "scripts/conda.sh", unpacked.parent]
    log = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True
    ).stdout
    assert "demo/auto/report.html" in log
    assert len(list(unpacked.parent.glob("conda/linux-64/frazil-*.conda"))) == 1


def test_the_wheel_and_the_conda_recipe_have_the_version_of_the_program(frazil):
    version = frazil("--version").stdout.split()[1]
    assert f'version = "{version}"' in (REPOSITORY / "python/pyproject.toml").read_text()
    assert f"version: {version}\n" in (REPOSITORY / "conda/recipe.yaml").read_text()


@pytest.mark.unsanitized
def test_the_wheel_holds_the_client(unpacked):
    (wheel,) = unpacked.parent.glob("frazil-*-py3-none-any.whl")
    script = (
        "import sys; sys.path.insert(0, sys.argv[1]); import frazil; print(frazil.Client and frazil.__file__)"
    )
    assert output_of(sys.executable, "-I", "-c", script, wheel).startswith(str(wheel))


@pytest.mark.unsanitized
def test_bash_completes_jobs_flags_and_choices(unpacked):
    def offers(*words):
        script = 'source "$0"; COMP_WORDS=(frazil "$@"); COMP_CWORD=$#; _frazil; echo "${COMPREPLY[@]}"'
        return output_of(
            "bash", "-c", script, unpacked / "share/bash-completion/completions/frazil", *words
        ).split()

    assert offers("classify") == ["classify-2d", "classify-3d"]
    assert offers("refine", "--sy") == ["--symmetry"]
    assert offers("refine", "--thr") == ["--threads"]
    assert (offers("refine", "--tas"), offers("select", "--tas")) == (["--tasks"], [])
    assert (offers("workflow", ""), offers("lanes", "")) == (["save", "apply"], ["test", "enable"])
    assert offers("refine", "") == []
    assert offers("init", "--") == ["--help"]
    assert offers("simulate", "--kind", "m") == ["micrographs", "movies"]
    assert offers("refine", "--map", "") == []  # Bash then offers files.


def test_the_manual_page_has_every_job_and_no_stray_command(frazil):
    page = frazil("help", "--man").stdout
    names = re.findall(r"^## (\S+)$", frazil("help", "--markdown").stdout, re.MULTILINE)
    assert re.findall(r"^\.SS \\&(\S+)$", page.replace("\\-", "-"), re.MULTILINE) == names
    assert set(re.findall(r"^[.']\S*", page, re.MULTILINE)) == {
        '.\\"',
        ".TH",
        ".SH",
        ".SS",
        ".PP",
        ".TP",
        ".B",
    }


def test_no_kernel_spills_registers(build):
    heading, *rows = (build / "cubins/kernels.txt").read_text().splitlines()
    assert heading.endswith("spilled")
    assert rows
    assert [row for row in rows if row.split()[-1] != "0"] == []


@pytest.mark.full
@pytest.mark.unsanitized
def test_the_gpu_check_runs_from_anywhere_without_the_toolchain(build, gpus, tmp_path):
    toolchain = (REPOSITORY / ".toolchain/env").resolve()
    output_of(
        "cmake", f"-DBUILD={build}", f"-DTOOLCHAIN={toolchain}", "-P", REPOSITORY / "cmake/gpu_check.cmake"
    )
    output_of("tar", "-xf", build / "frazil-gpu-check.tar.xz", "-C", tmp_path)
    folder = (tmp_path / "frazil-gpu-check").rename(tmp_path / "moved here")
    assert not [file for file in folder.rglob("*") if NVIDIA.match(file.name)]
    assert str(toolchain) not in output_of("ldd", folder / "frazil", folder / "compute_tests")

    machine = gpus(Card())
    sizes = ["--count", 100, "--box", 32, "--large", 0, "--stress", "tiny"]
    with Frazil(folder / "run", tmp_path) as run:
        run(*sizes, env=machine.env | {"PATH": "/usr/bin:/bin"})
    results = (tmp_path / "frazil-gpu-check.txt").read_text()
    assert re.search(r"\[  PASSED  \] [1-9]\d+ tests", results)
    assert len(re.findall(r"^ +to [\d.]+ Å$", results, re.MULTILINE)) == 2
    assert machine.cards[0].uuid in results
