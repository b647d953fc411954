version: 1
title: "AFLW2000-3D by yaw, trained on 300W-LP"
about: >-
  The mean is that of the three subsets' means. The quoted methods fit a 3D model, and their boxes
  may differ from ours. 300-W's test photographs are left out of our training faces.
protocol: {dataset: aflw2000, scheme: 68_3d, boxes: ground_truth, normalizer: box, train: [300w_lp]}
columns:
  - {title: 0 to 30, subset: yaw_0_30}
  - {title: 30 to 60, subset: yaw_30_60}
  - {title: 60 to 90, subset: yaw_60_90}
  - {title: Mean, metric: nme_yaw_mean}
rows:
  - {label: swift, method: swift}
  - {label: MADCL, method: madcl}
  - {label: "MADCL, no LSTM", method: madcl, settings: {lstm: false}, against: MADCL}
  - {label: "MADCL, 3D agent alone", method: madcl, settings: {agents: [68_3d]}, against: MADCL}
published: aflw2000
