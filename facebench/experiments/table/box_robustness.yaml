version: 1
title: Error against box displacement
about: >-
  Each detector box is moved by a share of its side. MADCL is trained with such moves, with and
  without its ActionNet; MCNet and swift are not.
protocol:
  {dataset: 300w, subset: challenging, boxes: detector, normalizer: inter_ocular, train: [300w, menpo3d, 300w_lifted]}
columns:
  - {title: Not moved}
  - {title: By 0.1, displacement: 0.1}
  - {title: By 0.2, displacement: 0.2}
  - {title: By 0.3, displacement: 0.3}
rows:
  - {label: MADCL, method: madcl}
  - {label: "MADCL, no ActionNet", method: madcl, settings: {action_net: false}, against: MADCL}
  - {label: MCNet, method: mcnet}
  - {label: swift, method: swift}
plots: [displacement]
