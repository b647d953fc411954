# A heat-map network, for accuracy with no outside data.
version: 1
crop:
  size: {smoke: 64, cpu: 128, full: 256}
  margin: 1.35
steps: {smoke: 6, cpu: 7000, full: 18000}
batch_size: {smoke: 8, cpu: 32, full: 64}
solver: {kind: muon, rate: 0.006}
augment: {shift: 0.02, scale: 0.03}
widths: {smoke: [48, 64, 96], cpu: [48, 64, 96, 128], full: [96, 128, 160, 192, 256]}
stacks: {smoke: 1, cpu: 1, full: 2}
