# The mean training shape, stretched to the box: the floor.
name: mean_shape
crop: {size: 16, margin: 1.0, grey: true, keep_aspect: false}
