source: Table 1 of Zhu et al., ICIP 2019
normalizer: inter_ocular # As the paper declares. Several rows are not.
datasets: [300w]
columns: [Challenging, Common, Full]
means: {Full: {Challenging: 135, Common: 554}}
overlap: {column: Challenging, table: mcnet_2, there: IBUG}
rows:
  - {name: SDM, values: [15.40, 5.57, 8.35], normalizer: inter_pupil}
  - {name: ESR, values: [17.00, 5.28, 7.58], normalizer: inter_pupil}
  - {name: LBF, values: [11.98, 4.95, 6.32], normalizer: inter_pupil}
  - {name: CFSS, values: [9.98, 4.73, 5.76], normalizer: inter_pupil}
  - {name: PIFA, values: [9.88, 5.43, 6.30], normalizer: unverified}
  - {name: TCDCN, values: [8.60, 4.80, 5.54], normalizer: inter_pupil}
  - {name: 3DDFA, values: [9.60, 4.70, 5.98], normalizer: unverified}
  - {name: R-DSSD, values: [8.60, 4.80, 5.54], normalizer: unverified}
  - {name: MDM, values: [8.87, 3.74, 4.78], normalizer: unverified}
  - {name: TSR, values: [7.56, 4.36, 4.99], normalizer: unverified}
  - {name: SBR, values: [8.14, 3.39, 4.36], normalizer: unverified}
  - {name: MADCL (w/o CM), values: [6.89, 3.53, 4.19]}
  - {name: MADCL, values: [6.75, 3.46, 4.11]}
