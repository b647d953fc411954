source: Table 2 of Shao et al., ICME 2017
normalizer: inter_pupil
datasets: [cofw, 300w]
columns: [COFW, IBUG]
rows:
  - {name: ESR, values: [11.2, 17.00], remark: taken there from the TCDCN paper}
  - {name: SDM, values: [11.14, 15.40], remark: taken there from the TCDCN paper}
  - {name: RCPR, values: [8.5, 17.26], remark: IBUG taken there from the TCDCN paper}
  - {name: LBF, values: [null, 11.98]}
  - {name: CFSS, values: [null, 9.98]}
  - {name: TCDCN, values: [8.05, 8.60], remark: trained with outside data}
  - {name: CFT, values: [6.33, 10.06]}
  - {name: Wu et al., values: [5.93, null]}
  - {name: MCNet, values: [6.08, 8.87]}
