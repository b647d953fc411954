version: 1
title: "Comparison with later records on 300-W"
about: The boxes of the quoted methods may differ from ours.
protocol: {dataset: 300w, boxes: ground_truth, normalizer: inter_ocular}
columns:
  - {title: Common, subset: common}
  - {title: Challenging, subset: challenging}
  - {title: Full}
  - {title: Parameters, header: Params, metric: parameters}
rows:
  - {label: hourglass, method: hourglass}
  - {label: dino, method: dino}
published: later
curves: [Full]
slow: [dino]
