# For a GPU.
name: full
train_faces: null
test_faces: null
minutes: 6
