# Seconds a run, on a few faces of each subset. Its figures mean nothing.
name: smoke
train_faces: 64
test_faces: 8
minutes: 0.1
