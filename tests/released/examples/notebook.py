import numpy as np

import facebench

faces = facebench.load_dataset("synthetic")  # ids, points, boxes, images, subsets
truth = faces.points["68"]  # (faces, 68, 2)
image, _ = faces.images[0].read()  # RGB bytes

noise = np.random.default_rng(0).normal(size=truth.shape)
mine = facebench.score(truth + noise, "synthetic", ids=faces.ids)
other = facebench.score(truth + 1.5 * noise, "synthetic", ids=faces.ids)
print(mine)
print(mine.get("challenging", "inter_pupil").figures())
print(facebench.compare(mine.get(), other.get()))
facebench.plot_ced({"mine": mine, "other": other}).savefig("ced.pdf")
