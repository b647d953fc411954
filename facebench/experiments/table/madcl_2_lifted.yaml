version: 1
title: "MADCL on 84 model-labelled points"
about: >-
  These labels are a function of the 2D ones. The figures are not Menpo-3D scores, and the LSTM
  ablation on them does not replicate the paper's.
protocol: {dataset: 300w_lifted, scheme: 84, boxes: detector, normalizer: inter_ocular}
columns:
  - {title: Challenging, subset: challenging}
  - {title: Common, subset: common}
  - {title: Full}
rows:
  - {label: "MADCL w/o LSTM, paper recipe", method: madcl_paper, settings: {lstm: false}}
  - {label: "MADCL, paper recipe", method: madcl_paper}
  - {label: MADCL w/o LSTM, method: madcl, settings: {lstm: false}}
  - {label: MADCL, method: madcl}
curves: [Full]
slow: [madcl_paper]
