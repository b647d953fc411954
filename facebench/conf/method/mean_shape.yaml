# The mean training shape, stretched to the box: the floor.
version: 1
crop: {size: 16, margin: 1.0, grey: true, keep_aspect: false}
