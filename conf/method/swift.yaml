# A small two-step network for one CPU core.
name: swift
crop: {size: 80, margin: 1.25, grey: true, keep_aspect: true}
steps: {smoke: 6, demo: 400, cpu: 20000, full: 60000}
batch_size: {smoke: 16, demo: 32, cpu: 64, full: 256}
solver: {kind: muon, rate: 0.006, decay: 0.05, schedule: linear, floor: 0.0}
widths: [16, 32, 64]
hidden: 128
read: 32
augment:
  rotation: 14.0
  flip: true
  stretch: 0.06
  shift: 0.03
  scale: 0.04
  displace: 0.0
  light: 1.0
  occlude: 0.5
  jpeg: 0.0
  balance: 1.0
