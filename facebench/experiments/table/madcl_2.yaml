version: 1
title: "MADCL, Table 2 and Figure 5: Menpo-3D's 84 projected points on 300-W"
protocol: {dataset: menpo3d, scheme: 84, boxes: detector, normalizer: inter_ocular}
columns:
  - {title: Challenging, subset: challenging}
  - {title: Common, subset: common}
  - {title: Full}
rows:
  - {label: "MADCL w/o LSTM, paper recipe", method: madcl_paper, settings: {lstm: false}, published: MADCL (w/o CM)}
  - {label: "MADCL, paper recipe", method: madcl_paper, published: MADCL}
  - {label: MADCL w/o LSTM, method: madcl, settings: {lstm: false}, published: MADCL (w/o CM)}
  - {label: MADCL, method: madcl, published: MADCL}
published: madcl_2
curves: [Full]
slow: [madcl_paper]
