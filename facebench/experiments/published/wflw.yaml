source: the authors' repositories
normalizer: inter_ocular
datasets: [wflw]
columns: [Full, Pose, Expression, Illumination, Make-up, Occlusion, Blur]
rows:
  - {name: HRNet-W18, values: [4.60, 7.86, 4.78, 4.57, 4.26, 5.42, 5.36], remark: checkpoint chosen on the test set}
  - {name: SPIGA, values: [4.06, 7.14, 4.46, 4.00, 3.81, 4.95, 4.65]}
  - {name: D-ViT, values: [3.75, null, null, null, null, null, null], remark: quoted second hand}
