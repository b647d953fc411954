# MADCL as published: raw shape-indexed patches and the squared loss of equation 1.
name: madcl_paper
crop: {size: 248, margin: 1.75, grey: false, keep_aspect: true} # A box diagonal of 200 pixels.
steps: {smoke: 3, cpu: 1000, full: 10000}
batch_size: {smoke: 2, cpu: 8, full: 32}
solver: {kind: adamw, rate: 0.001, decay: 0.05, schedule: linear, floor: 0.0}
agents: ["68", "84"]
encoder: patch
width: 64
hidden: 512
own_move: false
squared: true
lstm: true
action_net: true
moves: [[6, 0.1], [1, 0.05], [1, 0.05], [1, 0.05]]
eta: 3.0
gamma: 0.9
action_steps: {smoke: 1, cpu: 150, full: 1500}
action_starts: 1
action_solver: {kind: adamw, rate: 0.001, decay: 0.01, schedule: linear, floor: 0.0}
tune: 0.3
augment:
  rotation: 10.0
  flip: true
  stretch: 0.03
  shift: 0.03
  scale: 0.04
  displace: 0.35
  light: 0.5
  occlude: 0.0
  jpeg: 0.0
  balance: 0.0
