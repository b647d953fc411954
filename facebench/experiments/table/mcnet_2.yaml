version: 1
title: "MCNet, Table 2 and Figure 6: against other methods"
protocol: {normalizer: inter_pupil}
columns:
  - {title: COFW, dataset: cofw, boxes: provided}
  - {title: IBUG, dataset: 300w, boxes: ground_truth, subset: challenging}
rows:
  - {label: SDM, method: sdm, published: SDM}
  - {label: CFT, method: cft, published: CFT}
  - {label: "MCNet, paper recipe", method: mcnet_paper, published: MCNet}
  - {label: MCNet, method: mcnet, published: MCNet}
published: mcnet_2
curves: [COFW, {column: IBUG, range: [4, 20]}]
slow: [mcnet_paper]
