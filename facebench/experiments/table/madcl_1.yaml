version: 1
title: "MADCL, Table 1 and Figure 4: 68 2D points on 300-W"
about: The paper never defines “w/o CM”; it is read as no shared LSTM.
# MADCL's 3D agent learns Menpo-3D's labels where they are present, else model-labelled ones.
protocol: {dataset: 300w, boxes: detector, normalizer: inter_ocular, train: [300w, menpo3d, 300w_lifted]}
columns:
  - {title: Challenging, subset: challenging}
  - {title: Common, subset: common}
  - {title: Full}
rows:
  - {label: SDM, method: sdm, published: SDM}
  - {label: MDM, method: mdm, published: MDM}
  - {label: "MADCL w/o LSTM, paper recipe", method: madcl_paper, settings: {lstm: false}, published: MADCL (w/o CM)}
  - {label: "MADCL, paper recipe", method: madcl_paper, published: MADCL}
  - {label: MADCL w/o LSTM, method: madcl, settings: {lstm: false}, published: MADCL (w/o CM)}
  - {label: MADCL, method: madcl, published: MADCL}
published: madcl_1
curves: [Full]
slow: [madcl_paper]
