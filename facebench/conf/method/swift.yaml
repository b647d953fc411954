# A small two-step network for one CPU core.
version: 1
crop: {size: 72, margin: 1.2, grey: true}
steps: {smoke: 6, demo: 400, cpu: 16000, full: 30000}
batch_size: {smoke: 16, demo: 32, cpu: 64, full: 256}
solver: {kind: muon, rate: 0.006, decay: 0.2}
augment: {rotation: 15.0, stretch: 0.08, shift: 0.04, scale: 0.05}
widths: [16, 32, 32, 48]
hidden: 128
read: 16
