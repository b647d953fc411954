version: 1
title: "300-W's private test set, trained on 300-W"
about: The boxes of the quoted methods may differ from ours.
protocol: {dataset: 300w_private, boxes: ground_truth, normalizer: inter_ocular, train: [300w, menpo3d, 300w_lifted]}
columns:
  - {title: Indoor, subset: indoor}
  - {title: Outdoor, subset: outdoor}
  - {title: Full}
  - {title: Full by the box, normalizer: box}
rows:
  - {label: MCNet, method: mcnet}
  - {label: MADCL, method: madcl}
  - {label: swift, method: swift}
  - {label: hourglass, method: hourglass}
  - {label: dino, method: dino}
published: 300w_private
curves: [Full]
slow: [dino]
