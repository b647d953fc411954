# A small two-step network for one CPU core.
name: swift
crop: {size: 72, margin: 1.2, grey: true, keep_aspect: true}
steps: {smoke: 6, demo: 400, cpu: 16000, full: 30000}
batch_size: {smoke: 16, demo: 32, cpu: 64, full: 256}
solver: {kind: muon, rate: 0.006, decay: 0.2, schedule: linear, floor: 0.0}
widths: [16, 32, 32, 48]
hidden: 128
read: 16
augment:
  rotation: 15.0
  flip: true
  stretch: 0.08
  shift: 0.04
  scale: 0.05
  displace: 0.0
  light: 1.0
  occlude: 0.5
  jpeg: 0.0
  balance: 1.0
