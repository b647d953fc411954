source: the authors' repositories
normalizer: box
datasets: [aflw2000]
columns: [Mean]
rows:
  - {name: 3DDFA, values: [4.25]}
  - {name: SynergyNet, values: [3.41]}
