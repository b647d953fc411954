# MCNet as published: the squared loss, SGD with the adaptive rate, and four augmentations.
version: 1
authors_samples: 10240000 # 160,000 steps of 64, in the code of the author's CFT.
defaults: [mcnet]
steps: {smoke: 6, cpu: 40000, full: 160000}
batch_size: {smoke: 16, cpu: 64, full: 64}
solver: {kind: sgd, rate: 0.02, decay: 0.0005, schedule: adaptive}
augment: {stretch: 0.0, shift: 0.02, scale: 0.0, light: 0.0, occlude: 0.0, jpeg: 0.5, balance: 0.0}
squared: true
start_at_mean: false
keep_best: true
center_steps: {smoke: 3, cpu: 2500, full: 10000}
center_solver: {rate: 0.001}
