points: 5
outer_eyes: [0, 1]               # 0-based; the inter-ocular distance
pupils: [[0], [1]]               # optional: groups whose means are the eye centres
mirror_pairs: [[0, 1], [3, 4]]   # optional: without them, faces are never flipped
regions: {eyes: [0, 1], rest: [2, 3, 4]}   # optional: MCNet's clusters
