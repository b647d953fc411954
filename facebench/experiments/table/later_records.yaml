version: 1
title: "The hourglass beside later records on 300-W"
about: The quoted methods were not run here, and their boxes may differ from ours.
protocol: {dataset: 300w, boxes: ground_truth, normalizer: inter_ocular}
columns:
  - {title: Common, subset: common}
  - {title: Challenging, subset: challenging}
  - {title: Full}
rows:
  - {label: hourglass, method: hourglass}
published: later
curves: [Full]
