version: 1
title: "Ablations: MCNet's multi-center step, MADCL's LSTM and ActionNet, and the recipes"
about: Each method is tested under its own paper's protocol, so the two groups of columns do not compare.
protocol: {dataset: 300w, train: [300w, menpo3d, 300w_lifted]}
columns:
  - {title: "IBUG, inter-pupil", group: Inter-pupil, header: IBUG, boxes: ground_truth, normalizer: inter_pupil, subset: challenging}
  - {title: "Full, inter-pupil", group: Inter-pupil, header: Full, boxes: ground_truth, normalizer: inter_pupil}
  - {title: "Challenging, inter-ocular", group: Inter-ocular, header: Challenging, boxes: detector, normalizer: inter_ocular, subset: challenging}
  - {title: "Common, inter-ocular", group: Inter-ocular, header: Common, boxes: detector, normalizer: inter_ocular, subset: common}
  - {title: "Full, inter-ocular", group: Inter-ocular, header: Full, boxes: detector, normalizer: inter_ocular}
rows:
  - {label: MCNet, method: mcnet, columns: &mcnet ["IBUG, inter-pupil", "Full, inter-pupil"]}
  - {label: "MCNet, basic", method: mcnet, variant: basic, against: MCNet, columns: *mcnet}
  - {label: "MCNet, w = 1 at the same rate", method: mcnet, variant: control_same_rate, against: MCNet, columns: *mcnet}
  - {label: "MCNet, w = 1 at the matched step", method: mcnet, variant: control_matched_step, against: MCNet, columns: *mcnet}
  - {label: "MCNet, eta = 5", method: mcnet, settings: {eta: 5}, against: MCNet, columns: *mcnet}
  - {label: "MCNet, paper recipe", method: mcnet_paper, against: MCNet, columns: *mcnet}
  - {label: "MCNet, paper recipe, basic", method: mcnet_paper, variant: basic, against: "MCNet, paper recipe", columns: *mcnet}
  - {label: "MCNet, paper recipe, w = 1 at the matched step", method: mcnet_paper, variant: control_matched_step, against: "MCNet, paper recipe", columns: *mcnet}
  - {label: MADCL, method: madcl, columns: &madcl ["Challenging, inter-ocular", "Common, inter-ocular", "Full, inter-ocular"]}
  - {label: "MADCL, no LSTM", method: madcl, settings: {lstm: false}, against: MADCL, columns: *madcl}
  - {label: "MADCL, no ActionNet", method: madcl, settings: {action_net: false}, against: MADCL, columns: *madcl}
  - {label: "MADCL, neither", method: madcl, settings: {lstm: false, action_net: false}, against: MADCL, columns: *madcl}
  - {label: "MADCL, paper recipe", method: madcl_paper, against: MADCL, columns: *madcl}
curves:
  - column: Full, inter-ocular
    rows: [MADCL, "MADCL, no LSTM", "MADCL, no ActionNet", "MADCL, neither"]
    range: [1, 7]
slow: [mcnet_paper, madcl_paper]
