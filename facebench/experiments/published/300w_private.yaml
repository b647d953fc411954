# Each figure has its column's normaliser.
source: the authors' repositories
datasets: [300w_private]
columns: [Full, Full by the box]
rows:
  - {name: HRNet-W18, values: [3.85, null]}
  - {name: SPIGA, values: [null, 2.031]}
