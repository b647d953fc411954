# MADCL as published: raw shape-indexed patches and the squared loss of equation 1.
version: 2
defaults: [madcl]
crop: {size: 248, margin: 1.75} # A box diagonal of 200 pixels.
steps: {smoke: 3, cpu: 1000, full: 10000}
batch_size: {smoke: 2, cpu: 8, full: 32}
solver: {kind: adamw, rate: 0.001, decay: 0.05}
augment: {rotation: 10.0, stretch: 0.03, light: 0.5, occlude: 0.0, balance: 0.0}
encoder: patch
width: 64
hidden: 512
own_move: false
squared: true
action_steps: {smoke: 1, cpu: 150, full: 1500}
action_starts: 1
