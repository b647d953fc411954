version: 1
title: "300-W's private test set, trained on 300-W"
about: The boxes of the quoted methods may differ from ours.
protocol: {dataset: 300w_private, boxes: ground_truth, normalizer: inter_ocular, train: [300w]}
columns:
  - {title: Indoor, subset: indoor}
  - {title: Outdoor, subset: outdoor}
  - {title: Full}
  - {title: Full by the box, normalizer: box}
rows:
  - {label: swift, method: swift}
  - {label: hourglass, method: hourglass}
published: 300w_private
curves: [Full]
