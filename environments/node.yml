# Node.js, which builds and tests the web app. It stands apart because it needs the SQLite that has ICU.
name: frazil-node
channels:
  - conda-forge
  - nodefaults
dependencies:
  - nodejs=24
