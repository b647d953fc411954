# SDM (Xiong and De la Torre, CVPR 2013): ridge regressions on orientation histograms.
version: 1
crop: {size: 128, margin: 1.5, grey: true}
augment: {rotation: 8.0, stretch: 0.03, shift: 0.02, scale: 0.02, light: 0.0, occlude: 0.0}
cells: {smoke: [10], cpu: [14, 10, 10, 6, 6], full: [14, 10, 10, 6, 6]}
starts: {smoke: 2, cpu: 10, full: 30}
ridge: 0.002
