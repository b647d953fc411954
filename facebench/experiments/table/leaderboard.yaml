version: 1
title: Every method on 300-W with detector boxes
protocol: {dataset: 300w, boxes: detector, normalizer: inter_ocular, train: [300w, menpo3d, 300w_lifted]}
columns:
  - {title: Full}
  - {title: Common, subset: common}
  - {title: Challenging, subset: challenging}
  - {title: Failure, header: FR, metric: failure_rate}
  - {title: AUC, metric: auc}
  - {title: Parameters, header: Params, metric: parameters}
  - {title: Multiply-adds, header: MACs, metric: multiply_adds}
  - {title: Latency, metric: latency}
  - {title: Training, metric: training_time}
every_method: true
rows:
  - {label: mcnet, method: mcnet, against: madcl}
  - {label: madcl, method: madcl}
curves: [Full]
plots: [latency, error_map]
slow: [mcnet_paper, madcl_paper, dino]
