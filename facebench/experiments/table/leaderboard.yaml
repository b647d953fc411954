version: 1
title: "Leaderboard: every method on 300-W with detector boxes"
protocol: {dataset: 300w, boxes: detector, normalizer: inter_ocular, train: [300w, menpo3d, 300w_lifted]}
columns:
  - {title: Full}
  - {title: Common, subset: common}
  - {title: Challenging, subset: challenging}
  - {title: Failure, metric: failure_rate}
  - {title: AUC, metric: auc}
every_method: true
rows:
  - {label: mcnet, method: mcnet, against: madcl}
  - {label: madcl, method: madcl}
curves: [Full, Challenging]
plots: [latency]
