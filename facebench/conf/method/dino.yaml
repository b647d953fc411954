# The hourglass joined to a pretrained DINOv2-small: the most accurate method here.
version: 1
crop:
  size: {smoke: 64, cpu: 192, full: 256}
  margin: 1.15
steps: {smoke: 4, cpu: 4400, full: 12000}
batch_size: {smoke: 4, cpu: 16, full: 64}
solver:
  kind: muon
  rate: 0.004
  groups:
    backbone: {lr_factor: 0.012, decay: 0.0}
augment: {shift: 0.02, scale: 0.03}
turn_average: 8.0
widths: {smoke: [32, 48, 64], cpu: [64, 96, 128, 160], full: [96, 128, 160, 192, 256]}
tokens: {smoke: 4, cpu: 14, full: 24}
blocks: {smoke: 2, cpu: 10, full: 12}
frozen: {smoke: 1, cpu: 2, full: 0}
