version: 1
title: "WFLW, 98 points"
about: The subsets overlap. The boxes of the quoted methods may differ from ours.
protocol: {dataset: wflw, scheme: 98, boxes: ground_truth, normalizer: inter_ocular}
columns:
  - {title: Full}
  - {title: Pose, subset: pose}
  - {title: Expression, subset: expression}
  - {title: Illumination, subset: illumination}
  - {title: Make-up, subset: makeup}
  - {title: Occlusion, subset: occlusion}
  - {title: Blur, subset: blur}
rows:
  - {label: swift, method: swift}
  - {label: hourglass, method: hourglass}
published: wflw
curves: [Full]
