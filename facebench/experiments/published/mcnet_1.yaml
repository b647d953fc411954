source: Table 1 of Shao et al., ICME 2017
normalizer: inter_pupil
datasets: [cofw, 300w]
columns: [COFW mean, COFW failure, IBUG mean, IBUG failure]
rows:
  - {name: Basic, values: [6.26, 3.16, 9.23, 33.33]}
  - {name: Combined, values: [6.08, 2.96, 8.87, 25.93]}
