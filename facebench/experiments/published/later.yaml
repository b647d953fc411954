source: the authors' repositories
normalizer: inter_ocular
datasets: [300w]
columns: [Common, Challenging, Full]
means: {Full: {Challenging: 135, Common: 554}}
rows:
  - {name: STAR, values: [2.52, 4.32, 2.87], parameters: 13.4, remark: checkpoint chosen on the test set}
  - {name: SPIGA, values: [2.59, 4.66, 2.99]}
  - {name: HRNet-W18, values: [2.91, 5.11, 3.34], parameters: 9.3, remark: checkpoint chosen on the test set}
  - {name: PIPNet-18, values: [null, null, 3.36]}
