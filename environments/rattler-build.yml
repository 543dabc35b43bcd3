# Builds the conda package. rattler-build.lock.yml pins the exact builds.
name: frazil-rattler-build
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rattler-build
