# A small two-step network for one CPU core.
name: swift
crop: {size: 60, margin: 1.2, grey: true, keep_aspect: true}
steps: {smoke: 6, demo: 400, cpu: 20000, full: 60000}
batch_size: {smoke: 16, demo: 32, cpu: 64, full: 256}
solver: {kind: muon, rate: 0.006, decay: 0.05, schedule: linear, floor: 0.0}
widths: [16, 32, 48]
hidden: 128
read: 32
augment:
  rotation: 12.0
  flip: true
  stretch: 0.05
  shift: 0.02
  scale: 0.03
  displace: 0.0
  light: 0.8
  occlude: 0.35
  jpeg: 0.0
  balance: 1.0
