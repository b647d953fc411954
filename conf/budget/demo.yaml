# About a minute a run: enough for the synthetic faces.
name: demo
train_faces: null
test_faces: null
minutes: 1
