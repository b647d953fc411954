# SDM (Xiong and De la Torre, CVPR 2013): ridge regressions on orientation histograms.
name: sdm
crop: {size: 128, margin: 1.5, grey: true, keep_aspect: true}
cells: {smoke: [10], cpu: [14, 10, 10, 6, 6], full: [14, 10, 10, 6, 6]}
starts: {smoke: 2, cpu: 10, full: 30}
ridge: 0.002
augment:
  rotation: 8.0
  flip: true
  stretch: 0.03
  shift: 0.02
  scale: 0.02
  displace: 0.0
  light: 0.0
  occlude: 0.0
  jpeg: 0.0
  balance: 1.0
