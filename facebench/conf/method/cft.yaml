# CFT's network and coarse-to-fine weights, trained with MCNet's tuned recipe.
version: 1
authors_samples: 10240000 # 160,000 steps of 64, in its code.
crop: {size: 50, margin: 1.2, grey: true, keep_aspect: false}
steps: {smoke: 4, cpu: 3000, full: 20000}
batch_size: {smoke: 8, cpu: 32, full: 128}
solver: {kind: muon}
augment: {shift: 0.015, scale: 0.02, jpeg: 0.3}
first_weight: 0.995
side_heads: 0.1
