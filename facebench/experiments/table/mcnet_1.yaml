version: 1
title: "MCNet, Table 1: the basic and the combined model"
protocol: {normalizer: inter_pupil}
columns:
  - {title: COFW mean, group: COFW, header: Mean, dataset: cofw, boxes: provided}
  - {title: COFW failure, group: COFW, header: FR, dataset: cofw, boxes: provided, metric: failure_rate}
  - {title: IBUG mean, group: IBUG, header: Mean, dataset: 300w, boxes: ground_truth, subset: challenging}
  - {title: IBUG failure, group: IBUG, header: FR, dataset: 300w, boxes: ground_truth, subset: challenging, metric: failure_rate}
rows:
  - {label: "Basic, paper recipe", method: mcnet_paper, variant: basic, published: Basic}
  - {label: "Combined, paper recipe", method: mcnet_paper, published: Combined, against: "Basic, paper recipe"}
  - {label: Basic, method: mcnet, variant: basic, published: Basic}
  - {label: Combined, method: mcnet, published: Combined, against: Basic}
published: mcnet_1
slow: [mcnet_paper]
