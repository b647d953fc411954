title: Crop size
protocol: {dataset: synthetic, boxes: detector, normalizer: inter_ocular}   # shared by the columns
columns:
  - {title: Full}
  - {title: Hard failures, subset: challenging, metric: failure_rate}
rows:
  - {label: swift, method: swift}
  - {label: swift at 48 px, method: swift, settings: {crop.size: 48}, against: swift}
curves: [Full]
