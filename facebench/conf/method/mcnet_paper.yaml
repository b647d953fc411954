# MCNet as published: the squared loss, SGD with the adaptive rate, and four augmentations.
version: 1
defaults: [mcnet]
steps: {smoke: 6, cpu: 5000, full: 160000}
batch_size: {smoke: 16, cpu: 64, full: 64}
solver: {kind: sgd, rate: 0.02, decay: 0.0005, schedule: adaptive}
augment: {stretch: 0.0, shift: 0.02, scale: 0.0, light: 0.0, occlude: 0.0, jpeg: 0.5, balance: 0.0}
squared: true
start_at_mean: false
center_steps: {smoke: 3, cpu: 400, full: 10000}
center_solver: {rate: 0.001, schedule: constant}
