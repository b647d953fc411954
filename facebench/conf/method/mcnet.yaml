# MCNet with the tuned recipe: an unsquared loss, a start at the mean shape, richer augmentation.
version: 1
crop: {size: 50, margin: 1.2, grey: true, keep_aspect: false}
steps: {smoke: 6, demo: 300, cpu: 5000, full: 20000}
batch_size: {smoke: 16, demo: 32, cpu: 64, full: 128}
solver: {kind: muon, rate: 0.004}
augment: {shift: 0.015, scale: 0.02, jpeg: 0.3}
squared: false
start_at_mean: true
eta: 125.0
keep_best: false
center_steps: {smoke: 3, demo: 60, cpu: 400, full: 2000}
center_solver: {kind: sgd, rate: 0.0005, decay: 0.0}
