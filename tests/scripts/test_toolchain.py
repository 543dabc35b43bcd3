"""scripts/toolchain.sh, with a stand-in for the package manager and a release server on loopback."""

import hashlib
import re
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
BASICS = ["awk", "basename", "bash", "cat", "chmod", "cut", "dirname", "mkdir", "mv", "rm", "sed"]
BASICS += ["flock", "sha256sum", "tr", "uname"]
MANAGER = b"""#!/bin/sh
echo "${0##*/} $*" >>"$CALLS"
case "$*" in *"$UNAVAILABLE"*) exit 1 ;; esac
mkdir -p "$5/bin"
"""
APT = b"""#!/bin/sh
echo "${0##*/} $*" >>"$CALLS"
case "$*" in *download*) cat "$PACKAGES/toolkit.deb" >nvidia-cuda-toolkit_1_amd64.deb ;; *) exit ;; esac
cat "$PACKAGES/dev.deb" >nvidia-cuda-dev_1_amd64.deb
"""
DEBIAN_FILES = {
    "toolkit": [
        "bin/ptxas",
        *(f"lib/nvidia-cuda-toolkit/{name}" for name in ("bin/nvcc", "bin/cicc", "libdevice/a")),
    ],
    "dev": ["include/cuda_runtime.h", "lib/libcublas_static.a"],
}


class Machine:
    """A checkout on a machine whose path holds only the basic tools."""

    def __init__(self, folder, address):
        self.folder, self.address = folder, address
        self.checkout = folder / "checkout"
        for name in ("checkout/scripts", "path", "release"):
            (folder / name).mkdir(parents=True)
        for name in ("scripts/toolchain.sh", "environment.yml", "environment.lock.yml"):
            shutil.copy(REPOSITORY / name, self.checkout / name)
        shutil.copytree(REPOSITORY / "environments", self.checkout / "environments")
        self.install(*BASICS)

    def install(self, *tools):
        for tool in tools:
            (self.folder / "path" / tool).symlink_to(shutil.which(tool))

    def install_manager(self, name, content=MANAGER):
        (self.folder / "path" / name).write_bytes(content)
        (self.folder / "path" / name).chmod(0o755)

    def publish(self, content=MANAGER, checksum="{}"):
        (self.folder / "release/micromamba-linux-64").write_bytes(content)
        digest = hashlib.sha256(MANAGER).hexdigest()
        (self.folder / "release/micromamba-linux-64.sha256").write_text(checksum.format(digest))

    def publish_debian(self):
        """Two packages laid out as Debian's, with the checkout's pins changed to theirs."""
        self.install("tar", "dpkg-deb")
        self.install_manager("apt-get", APT)
        pins = ""
        for name, files in DEBIAN_FILES.items():
            root, package = self.folder / name, self.folder / f"release/{name}.deb"
            control = f"Package: {name}\nVersion: 1\nArchitecture: amd64\n"
            for file in ("DEBIAN/control", *(f"usr/{file}" for file in files)):
                (root / file).parent.mkdir(mode=0o755, parents=True, exist_ok=True)
                (root / file).write_text(control)
            subprocess.run(
                ["dpkg-deb", "--build", "--nocheck", root, package], capture_output=True, check=True
            )
            pins += f"{hashlib.sha256(package.read_bytes()).hexdigest()}  nvidia-cuda-{name}_1_amd64.deb\n"
        (self.checkout / "environments/cuda-11.8.sha256").write_text(pins)

    def set_up(self, *parts, unavailable="nothing-is"):
        environment = {
            "PATH": str(self.folder / "path"),
            "FRAZIL_MICROMAMBA_URL": self.address,
            "CALLS": self.folder / "calls",
            "PACKAGES": self.folder / "release",
            "UNAVAILABLE": unavailable,
        }
        command = ["bash", self.checkout / "scripts/toolchain.sh", *parts]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)

    def calls(self):
        file = self.folder / "calls"
        return [line.split() for line in file.read_text().splitlines()] if file.exists() else []


@pytest.fixture
def machine(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "release")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield Machine(tmp_path, f"http://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()


def packages(name):
    return re.findall(r"^ +- (\S+)", (REPOSITORY / name).read_text().split("dependencies:")[1], re.MULTILINE)


@pytest.mark.parametrize("manager", ["micromamba", "mamba", "conda"])
def test_a_manager_on_the_path_installs_the_lock_once(machine, manager):
    machine.install_manager(manager)
    assert machine.set_up().returncode == 0
    assert machine.set_up().stdout == ""
    (call,) = machine.calls()
    assert call[:2] == [manager, "create"]
    assert call[call.index("--prefix") + 1] == str(machine.checkout / ".toolchain/env")
    assert call[call.index("conda-forge") + 1 :] == packages("environment.lock.yml")


@pytest.mark.parametrize("downloader", [name for name in ("curl", "wget") if shutil.which(name)])
@pytest.mark.parametrize("checksum", ["{}", "{}  micromamba-linux-64\n"])
def test_micromamba_is_downloaded_if_there_is_no_manager(machine, downloader, checksum):
    machine.install(downloader)
    machine.publish(checksum=checksum)
    done = machine.set_up()
    assert done.returncode == 0, done.stderr
    assert (machine.checkout / ".toolchain/micromamba").read_bytes() == MANAGER
    assert [call[0] for call in machine.calls()] == ["micromamba"]


@pytest.mark.parametrize("release", [{"content": MANAGER + b"# altered\n"}, {"checksum": ""}])
def test_a_download_that_fails_its_checksum_is_never_run(machine, release):
    machine.install("curl")
    machine.publish(**release)
    done = machine.set_up()
    assert done.returncode == 1
    assert "does not match its published checksum" in done.stderr
    assert machine.calls() == []
    assert [file.name for file in (machine.checkout / ".toolchain").iterdir()] == ["lock"]


def test_a_failed_download_says_what_to_do_and_can_be_tried_again(machine):
    assert "neither curl nor wget" in machine.set_up().stderr
    machine.install("curl")
    assert f"cannot download {machine.address}/micromamba-linux-64." in machine.set_up().stderr
    machine.publish()
    assert machine.set_up().returncode == 0


def test_the_environment_is_solved_if_a_locked_build_is_gone(machine):
    machine.install_manager("micromamba")
    assert machine.set_up(unavailable=packages("environment.lock.yml")[0]).returncode == 0
    _, solved = machine.calls()
    assert solved[solved.index("conda-forge") + 1 :] == packages("environment.yml")


def test_a_failed_install_is_not_taken_for_a_toolchain(machine):
    machine.install_manager("micromamba")
    assert machine.set_up(unavailable="ninja").returncode == 1
    assert machine.set_up().returncode == 0
    assert len(machine.calls()) == 3


def test_a_new_lock_or_a_moved_checkout_is_fetched_again(machine):
    machine.install_manager("micromamba")
    machine.set_up()
    with (machine.checkout / "environment.lock.yml").open("a") as lock:
        lock.write("  - libtiff=4.7.1=h0_0\n")
    machine.set_up()
    assert machine.calls()[1][-1] == "libtiff=4.7.1=h0_0"
    machine.checkout = machine.checkout.rename(machine.folder / "moved")
    machine.set_up()
    assert str(machine.checkout / ".toolchain/env") in machine.calls()[2]


def test_nvcc_has_a_prefix_of_its_own_and_leaves_the_rest_alone(machine):
    machine.install_manager("micromamba")
    machine.set_up()
    (machine.checkout / ".toolchain/env/bin/g++").touch()
    assert machine.set_up("env", "cuda-12.9").returncode == 0
    assert machine.set_up("env", "cuda-12.9").stdout == ""
    _, call = machine.calls()
    assert call[call.index("--prefix") + 1] == str(machine.checkout / ".toolchain/cuda-12.9")
    assert call[call.index("conda-forge") + 1 :] == packages("environments/cuda-12.9.lock.yml")
    assert (machine.checkout / ".toolchain/env/bin/g++").exists()
    assert "has no part 'cuda-13'" in machine.set_up("cuda-13").stderr


def test_builds_that_start_together_install_each_part_once(machine):
    machine.install("sleep")
    machine.install_manager("micromamba", MANAGER + b"sleep 0.1\n")
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: machine.set_up("env", "cuda-12.9"), range(4)))
    assert [done.returncode for done in runs] == [0] * 4
    assert len(machine.calls()) == 2


@pytest.mark.skipif(not shutil.which("dpkg-deb"), reason="nvcc 11.8 is fetched only on Debian and Ubuntu")
def test_the_old_nvcc_is_unpacked_from_debian_only_if_it_matches_its_pins(machine):
    assert "NVCC11=PATH" in machine.set_up("cuda-11.8").stderr
    machine.publish_debian()
    prefix, package = machine.checkout / ".toolchain/cuda-11.8", machine.folder / "release/dev.deb"
    content = package.read_bytes()
    package.write_bytes(content + b"altered")
    assert "does not match environments/cuda-11.8.sha256" in machine.set_up("cuda-11.8").stderr
    assert not (prefix / "bin/nvcc").exists()

    package.write_bytes(content)
    done = machine.set_up("cuda-11.8")
    assert done.returncode == 0, done.stderr
    kept = {file.name for file in prefix.rglob("*") if file.is_file()}
    assert kept == {"nvcc", "nvcc.profile", "cicc", "ptxas", "a", "cuda_runtime.h"}
    assert machine.calls()[-1][-3:] == ["download", "nvidia-cuda-toolkit=1", "nvidia-cuda-dev=1"]
    assert all(f"Dir::State::Lists={prefix}/debian/lists" in call for call in machine.calls())
    assert machine.set_up("cuda-11.8").stdout == ""


@pytest.mark.parametrize(
    "name", ["environment", "environments/cuda-12.9", "environments/gcc-11", "environments/rattler-build"]
)
def test_the_lock_pins_every_package_and_holds_no_address(name):
    locked = packages(f"{name}.lock.yml")
    assert all(re.fullmatch(r"[\w.-]+=[\w.]+=\w+", package) for package in locked)
    wanted = {re.split("[<>=]", package)[0] for package in packages(f"{name}.yml")}
    assert wanted <= {package.split("=")[0] for package in locked}
    assert "//" not in (REPOSITORY / f"{name}.lock.yml").read_text()
