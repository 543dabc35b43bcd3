# Packs the tarball of `make package`, so that both hold the same program and the same GPU code. `make conda` runs it.
context:
  version: 0.1.0

package:
  name: frazil
  version: ${{ version }}

source:
  path: ${{ env.get("FRAZIL_DIST", default="../dist") }}/frazil-${{ version }}-linux-x86_64.tar.gz

build:
  number: 0
  script: cp -a bin lib share "$PREFIX"
  # Its libraries lie in lib/frazil, where they neither limit nor follow the environment's.
  dynamic_linking:
    binary_relocation: false
  prefix_detection:
    ignore: true

requirements:
  run:
    - __glibc >=2.17

tests:
  - script:
      - frazil --version
      - frazil demo --out demo

about:
  summary: Single-particle cryo-EM, from movies to a map, on CPUs and GPUs.
  license: MIT
  license_file:
    - share/doc/frazil/LICENSE
    - share/doc/frazil/NOTICES
