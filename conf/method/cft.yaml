# CFT's network and coarse-to-fine weights, trained with MCNet's tuned recipe.
name: cft
crop: {size: 50, margin: 1.2, grey: true, keep_aspect: false}
steps: {smoke: 4, cpu: 3000, full: 20000}
batch_size: {smoke: 8, cpu: 32, full: 128}
solver: {kind: muon, rate: 0.002, decay: 0.1, schedule: linear, floor: 0.0}
first_weight: 0.995
side_heads: 0.1
augment:
  rotation: 14.0
  flip: true
  stretch: 0.06
  shift: 0.015
  scale: 0.02
  displace: 0.0
  light: 1.0
  occlude: 0.5
  jpeg: 0.3
  balance: 1.0
