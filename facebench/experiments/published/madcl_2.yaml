# The text that these were read from lacks the methods' names.
source: Table 2 of Zhu et al., ICIP 2019
normalizer: inter_ocular
datasets: [menpo3d]
columns: [Challenging, Common, Full]
means: {Full: {Challenging: 135, Common: 554}}
rows:
  - {name: Row 1, values: [11.64, 5.61, 6.79], remark: name unknown, unnamed: true}
  - {name: Row 2, values: [10.41, 5.66, 6.59], remark: name unknown, unnamed: true}
  - {name: Row 3, values: [10.20, 4.63, 5.72], remark: name unknown, unnamed: true}
  - {name: Row 4, values: [9.30, 4.02, 5.13], remark: name unknown, unnamed: true}
  - {name: Row 5, values: [8.39, 3.94, 4.81], remark: name unknown, unnamed: true}
  - {name: MADCL (w/o CM), values: [7.31, 3.62, 4.34], remark: name inferred from Table 1}
  - {name: MADCL, values: [7.14, 3.55, 4.25], remark: name inferred from Table 1}
