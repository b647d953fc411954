version: 1
title: "MCNet, Table 1: the basic and the combined model"
protocol: {normalizer: inter_pupil}
columns:
  - {title: COFW mean, dataset: cofw, boxes: provided}
  - {title: COFW failure, dataset: cofw, boxes: provided, metric: failure_rate}
  - {title: IBUG mean, dataset: 300w, boxes: ground_truth, subset: challenging}
  - {title: IBUG failure, dataset: 300w, boxes: ground_truth, subset: challenging, metric: failure_rate}
rows:
  - {label: "Basic, paper recipe", method: mcnet_paper, variant: basic, published: Basic}
  - {label: "Combined, paper recipe", method: mcnet_paper, published: Combined, against: "Basic, paper recipe"}
  - {label: "Basic, default recipe", method: mcnet, variant: basic, published: Basic}
  - {label: "Combined, default recipe", method: mcnet, published: Combined, against: "Basic, default recipe"}
published: mcnet_1
curves: [COFW mean, IBUG mean]
