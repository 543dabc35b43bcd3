"""The hot kernels on one core, beside that core's peaks."""

import json
import subprocess
from collections.abc import Iterator

from harness import Bench, CannotRunError, case
from results import Row

SEARCH_FLOORS = {"AVX2": 600, "AVX-512": 1000}  # million poses a second


@case("kernels", "the hot kernels on one core, for each of AVX2 and AVX-512 that it has")
def kernels(bench: Bench) -> Iterator[Row]:
    if not bench.kernels.is_file():
        raise CannotRunError(f"it needs {bench.kernels}, which `make bench` builds")
    flags = ("--benchmark_format=json", "--benchmark_repetitions=3")
    output = subprocess.run([bench.kernels, *flags], capture_output=True, text=True, check=True).stdout
    runs = {
        run["run_name"]: run
        for run in json.loads(output)["benchmarks"]
        if run.get("aggregate_name") == "median"
    }
    for target, floor in SEARCH_FLOORS.items():
        own = {name.split("/")[1]: run for name, run in runs.items() if name.startswith(f"{target}/")}
        if not own:
            continue
        flops, traffic = own.pop("peak arithmetic")["flops"], own.pop("peak bandwidth")["bytes"]
        yield Row(f"{target}: peak arithmetic", "GFLOP/s", flops / 1e9, digits=0)
        yield Row("  peak bandwidth", "GB/s", traffic / 1e9, digits=0)
        for name, run in own.items():
            shares = (
                f"{run['flops'] / flops:.0%} of the arithmetic, {run['bytes'] / traffic:.0%} of the bandwidth"
            )
            least = floor if name.startswith("search") else None
            yield Row(f"  {name}", "M/s", run["items"] / 1e6, at_least=least, digits=0, note=shares)
