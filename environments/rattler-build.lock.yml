# The exact builds of environments/rattler-build.yml, for linux-64. Written by scripts/lock.sh.
channels:
  - conda-forge
dependencies:
  - _openmp_mutex=4.5=20_gnu
  - ca-certificates=2026.10.18=hbd8a1cb_0
  - libgcc=16.2.0=ha9f2e26_7
  - libgomp=16.2.0=he0feb66_7
  - libstdcxx=16.2.0=h934c35e_7
  - openssl=3.6.5=h781a0a9_0
  - patchelf=0.19.2=hee9eb32_0
  - rattler-build=0.63.0=ha759004_0
