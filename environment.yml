# The toolchain that `make` fetches into .toolchain/. environment.lock.yml pins the exact builds.
name: frazil
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Compiler; the old sysroot lets the program run on CentOS 7.
  - gxx_linux-64=14
  - sysroot_linux-64=2.17
  - cmake>=3.25
  - ninja
  - ccache
  # Libraries
  - libhwy=1.4
  - tbb-devel
  - eigen
  - gemmi=0.7
  - nlohmann_json
  - pugixml
  - yaml-cpp
  - tomlplusplus
  - libsqlite=*=*_100  # the build without ICU, which is 38 MB
  - libpng
  - libtiff
  - zlib
  - bzip2
  - xz
  - zstd
  - lz4-c
  - libboost-headers  # for Beast
  - libsodium
  # Tests, benchmarks and linters
  - gtest
  - rapidcheck
  - benchmark
  - python=3.12
  - numpy
  - scipy
  - mrcfile
  - pytest
  - clang-tools=22
  - clang-22  # for the built-in headers that clang-tidy needs
  - shellcheck
  - ruff
  - mypy
