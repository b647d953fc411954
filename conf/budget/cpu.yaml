# Under an hour a run on two cores.
name: cpu
train_faces: null
test_faces: null
minutes: 20
