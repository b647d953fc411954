version: 1
title: "WFLW's nearest 68 points, trained on 300-W"
about: The subsets overlap. Published 68-point conversions differ from each other, so none is quoted.
protocol:
  {dataset: wflw, scheme: 68, boxes: ground_truth, normalizer: inter_ocular, train: [300w, menpo3d, 300w_lifted]}
columns:
  - {title: Full}
  - {title: Pose, subset: pose}
  - {title: Occlusion, subset: occlusion}
  - {title: Failure, header: FR, metric: failure_rate}
rows:
  - {label: MCNet, method: mcnet}
  - {label: MADCL, method: madcl}
  - {label: swift, method: swift}
  - {label: hourglass, method: hourglass}
  - {label: dino, method: dino}
slow: [dino]
