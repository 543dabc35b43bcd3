# The exact builds of environments/node.yml, for linux-64. Written by scripts/lock.sh.
channels:
  - conda-forge
dependencies:
  - _openmp_mutex=4.5=20_gnu
  - c-ares=1.34.8=hebe6cf0_2
  - ca-certificates=2026.10.18=hbd8a1cb_0
  - icu=78.3=py310h44b86e0_2
  - libbrotlicommon=1.2.1=h39a168f_0
  - libbrotlidec=1.2.1=ha411449_0
  - libbrotlienc=1.2.1=h018ffa1_0
  - libev=4.33=h280c20c_3
  - libgcc=16.2.0=ha9f2e26_7
  - libgomp=16.2.0=he0feb66_7
  - libnghttp2=1.68.1=h74cf4be_1
  - libsqlite=3.54.1=h13e7031_0
  - libstdcxx=16.2.0=h934c35e_7
  - libuv=1.52.1=h280c20c_1
  - libzlib=1.3.2=h25fd6f3_3
  - nodejs=24.16.0=h3d65ac4_0
  - openssl=3.6.5=h781a0a9_0
  - zstd=1.5.7=hb78ec9c_7
