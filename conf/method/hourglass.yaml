# A heat-map network, for accuracy.
name: hourglass
crop:
  size: {smoke: 64, cpu: 128, full: 256}
  margin: 1.35
  grey: false
  keep_aspect: true
steps: {smoke: 6, cpu: 7000, full: 18000}
batch_size: {smoke: 8, cpu: 32, full: 64}
solver: {kind: muon, rate: 0.006, decay: 0.1, schedule: linear, floor: 0.0}
widths: {smoke: [48, 64, 96], cpu: [48, 64, 96, 128], full: [96, 128, 160, 192, 256]}
stacks: {smoke: 1, cpu: 1, full: 2}
sharpness: 2.0
mirror_average: true
augment:
  rotation: 14.0
  flip: true
  stretch: 0.06
  shift: 0.02
  scale: 0.03
  displace: 0.0
  light: 1.0
  occlude: 0.5
  jpeg: 0.0
  balance: 1.0
